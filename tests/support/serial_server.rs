//! A serial server on loopback, which takes one client at a time and whose network can be degraded.

use khepera::sim::SharedEmulator;
use std::collections::VecDeque;
use std::io::{ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Default)]
pub struct NetworkState {
    /// In each direction.
    pub delay: Duration,
    /// Requests are buffered. Replies that are on their way still arrive.
    pub is_stalled: bool,
    /// Each connection is closed at once.
    pub is_down: bool,
    pub connection_count: u32,
}

pub struct SerialServer {
    pub port: u16,
    network: Arc<Mutex<NetworkState>>,
}

fn serve_client(mut client: TcpStream, robot: &SharedEmulator, epoch: Instant, network: &Mutex<NetworkState>) {
    client.set_nonblocking(true).unwrap();
    client.set_nodelay(true).unwrap();
    let mut requests = VecDeque::new();
    let mut replies = VecDeque::new();
    let mut buffer = [0; 256];
    while let NetworkState { delay, is_stalled, is_down: false, .. } = { *network.lock().unwrap() } {
        match client.read(&mut buffer) {
            Ok(count @ 1..) => requests.push_back((epoch.elapsed() + delay, buffer[..count].to_vec())),
            Err(error) if error.kind() == ErrorKind::WouldBlock => thread::sleep(Duration::from_micros(300)),
            _ => return,
        }
        let now = epoch.elapsed();
        while let Some((_, request)) = requests.pop_front_if(|(arrival, _)| !is_stalled && *arrival <= now) {
            robot.lock().receive(now, &request);
        }
        replies.push_back((now + delay, robot.lock().advance(now)));
        while let Some((_, reply)) = replies.pop_front_if(|(arrival, _)| *arrival <= now) {
            let _ = client.write(&reply);
        }
    }
}

impl SerialServer {
    pub fn start(robot: &SharedEmulator) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), network: Arc::default() };
        let (robot, network, epoch) = (robot.clone(), server.network.clone(), Instant::now());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                network.lock().unwrap().connection_count += 1;
                serve_client(client, &robot, epoch, &network);
            }
        });
        server
    }

    pub fn lock_network(&self) -> MutexGuard<'_, NetworkState> {
        self.network.lock().unwrap()
    }

    /// Closes the connection, and returns once a client has tried to make another.
    pub fn go_down_until_retried(&self) {
        let connection_count = self.lock_network().connection_count;
        self.lock_network().is_down = true;
        super::process::eventually("a new connection", || {
            (self.lock_network().connection_count > connection_count).then_some(())
        });
    }

    pub fn address(&self) -> String {
        format!("tcp://127.0.0.1:{}", self.port)
    }
}
