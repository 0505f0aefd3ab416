//! The real binary, against an emulator on a pseudo-terminal.

use super::{always, emulator, open_floor, specimen, wiring};
use khepera::sim::{PtyServer, SharedEmulator};
use khepera_protocol::WheelSpeeds;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Output, Stdio};
use std::{
    fs,
    path::PathBuf,
    thread,
    time::{Duration, Instant},
};
use tungstenite::{WebSocket, client::IntoClientRequest};

/// Waits for something that must happen. The limit is far above any real wait.
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(began.elapsed() < Duration::from_secs(90), "never happened: {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// A folder that is a test's home, runtime folder and working folder.
pub struct Desk(tempfile::TempDir);

impl Desk {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        text(&self.read(name))
    }

    pub fn command(&self, line: &str) -> Command {
        self.command_of(env!("CARGO_BIN_EXE_khepera").into(), line)
    }

    /// Root passes a stale lock and gets real-time priority, so under root this runs as nobody.
    pub fn command_without_root(&self, line: &str) -> Command {
        const NOBODY: u32 = 65534;
        if !rustix::process::geteuid().is_root() {
            return self.command(line);
        }
        // By another process: a copy that this one had open could be busy when it is run.
        assert!(
            Command::new("cp")
                .arg("-u")
                .arg(env!("CARGO_BIN_EXE_khepera"))
                .arg(self.path("copy"))
                .status()
                .unwrap()
                .success()
        );
        for path in ["", "tty"] {
            std::os::unix::fs::chown(self.path(path), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        fs::set_permissions(self.path(""), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        let mut command = self.command_of(self.path("copy"), line);
        command.uid(NOBODY).gid(NOBODY);
        command
    }

    fn command_of(&self, program: PathBuf, line: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(line.split_whitespace())
            .current_dir(self.0.path())
            .stdin(Stdio::null())
            .env_remove("NOTIFY_SOCKET");
        command.env("XDG_STATE_HOME", self.0.path()).env("XDG_RUNTIME_DIR", self.0.path());
        // Away from other tests' daemons, from any real robot, and from the machine's own logind.
        command.env("KHEPERA_SCOPE", self.0.path());
        command.env("DBUS_SYSTEM_BUS_ADDRESS", format!("unix:path={}", self.path("no-bus").display()));
        command
    }

    pub fn output(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    /// The standard output of a command that must succeed.
    pub fn ok(&self, line: &str) -> String {
        let output = self.output(line);
        assert!(output.status.success(), "khepera {line}: {}", text(&output.stderr));
        text(&output.stdout)
    }

    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(line)).unwrap()
    }

    pub fn refuses(&self, line: &str, words: &[&str]) {
        let output = self.output(line);
        let said = text(&output.stderr);
        assert!(matches!(output.status.code(), Some(1 | 2)), "khepera {line}: {:?}, {said}", output.status);
        assert!(words.iter().all(|word| said.contains(word)), "khepera {line}: {words:?} is not in: {said}");
    }

    /// Puts the robot on the port `tty`.
    pub fn plug(&self, robot: &SharedEmulator) -> PtyServer {
        PtyServer::start(robot.clone(), &self.path("tty")).unwrap()
    }

    pub fn start(&self, line: &str) -> Running {
        Running::spawn(&mut self.command(line))
    }

    /// The first status that `wanted` accepts.
    pub fn status_when(&self, wanted: impl Fn(&Value) -> bool) -> Value {
        eventually("the wanted status", || {
            serde_json::from_slice(&self.output("status --json").stdout).ok().filter(&wanted)
        })
    }
}

/// A robot on the port `tty`, with `forward.toml` to drive it straight on.
pub fn forward_robot() -> (Desk, SharedEmulator, PtyServer) {
    let (desk, robot) = (Desk::new(), emulator(open_floor(""), specimen(0), wiring(&[])));
    desk.write("forward.toml", always("00 01 01").to_toml());
    let server = desk.plug(&robot);
    (desk, robot, server)
}

/// A process in a group of its own, killed when dropped.
pub struct Running(pub Child);

impl Running {
    pub fn spawn(command: &mut Command) -> Self {
        Self(command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.0)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// Returns once every thread has stopped.
    pub fn freeze(&self) {
        self.signal(Signal::STOP);
        rustix::process::waitpid(Some(self.pid()), rustix::process::WaitOptions::UNTRACED).unwrap();
    }

    pub fn guardian(&self) -> Option<Pid> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.0.id())).ok()?.flatten();
        let children: String =
            threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
        let is_ready =
            |pid: &&str| fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|name| name == "kh-guardian\n");
        Pid::from_raw(children.split_whitespace().find(is_ready)?.parse().ok()?)
    }

    /// What follows `words` in the first diagnostic that has them.
    pub fn wait_for_line(&mut self, words: &str) -> String {
        let lines = BufReader::new(self.0.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
        lines.filter_map(|line| Some(line.split_once(words)?.1.to_owned())).next().unwrap()
    }

    /// Its exit code and all that it printed.
    pub fn wait(mut self) -> (Option<i32>, String) {
        let status = eventually("the process's end", || self.0.try_wait().unwrap());
        let said = [
            std::io::read_to_string(self.0.stdout.take().unwrap()),
            std::io::read_to_string(self.0.stderr.take().unwrap()),
        ];
        (status.code(), said.map(Result::unwrap).concat())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn until_moving(robot: &SharedEmulator, moving: bool) {
    eventually(if moving { "the wheels turning" } else { "the wheels at zero" }, || {
        ((robot.lock().wheels() != WheelSpeeds::ZERO) == moving).then_some(())
    });
}

/// A daemon's dashboard.
pub struct Site {
    pub address: String,
    pub query: String,
}

impl Site {
    pub fn of(daemon: &mut Running) -> Self {
        let url = daemon.wait_for_line("dashboard: ");
        let (address, query) = url.trim_start_matches("http://").split_once('/').unwrap();
        Self { address: address.into(), query: query.into() }
    }

    pub fn status_of(&self, target: &str, headers: &str) -> String {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream
            .write_all(format!("GET {target} HTTP/1.1\r\nHost: {}\r\n{headers}\r\n", self.address).as_bytes())
            .unwrap();
        let mut start = [0; 12];
        stream.read_exact(&mut start).unwrap();
        text(&start[9..])
    }

    pub fn feed(&self, origin: &str) -> Option<WebSocket<TcpStream>> {
        let mut request = format!("ws://{}/feed{}", self.address, self.query).into_client_request().unwrap();
        request.headers_mut().insert("Origin", origin.parse().unwrap());
        tungstenite::client(request, TcpStream::connect(&self.address).unwrap()).ok().map(|(socket, _)| socket)
    }

    pub fn viewer(&self) -> Option<WebSocket<TcpStream>> {
        self.feed(&format!("http://{}", self.address))
    }
}
