// Enki's Khepera among the three boxes, avoiding them. Prints steps a second. Enki works in cm.
#include <chrono>
#include <cstdio>
#include <enki/PhysicalEngine.h>
#include <enki/robots/khepera/Khepera.h>

int main() {
    Enki::World world(70, 70);
    for (auto centre : {Enki::Point(17, 30), Enki::Point(38, 29), Enki::Point(23, 10)}) {
        auto *box = new Enki::PhysicalObject;
        box->setRectangular(10, 10, 6, -1);
        box->pos = centre;
        world.addObject(box);
    }
    auto *robot = new Enki::Khepera;
    robot->pos = Enki::Point(5, 40);
    world.addObject(robot);

    const int steps = 1000000;
    const auto began = std::chrono::steady_clock::now();
    for (int step = 0; step < steps; ++step) {
        world.step(0.05);
        const bool blocked = robot->infraredSensor1.getDist() < 1.5 || robot->infraredSensor2.getDist() < 1.5 ||
                             robot->infraredSensor3.getDist() < 1.5 || robot->infraredSensor4.getDist() < 1.5;
        robot->leftSpeed = blocked ? -4 : 8;
        robot->rightSpeed = blocked ? 4 : 8;
    }
    std::printf("%f\n", steps / std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
}
