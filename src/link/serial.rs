//! Opening a serial port, and saying what to do when that fails.

use super::{Address, Busy, WrongAddress};
use crate::{files::same_file, linux::access};
use anyhow::{Result, anyhow};
use rustix::fs::{FlockOperation, MemfdFlags, Mode, OFlags};
use rustix::io::Errno;
use rustix::termios::{self, ControlModes, InputModes, OptionalActions};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd};
use std::{fs, io, ops::RangeInclusive, path::Path, path::PathBuf};
use tokio_serial::SerialStream;

/// Linux's `ASYNC_LOW_LATENCY`.
const LOW_LATENCY: libc::c_int = 1 << 13;
const PTY_MAJORS: RangeInclusive<u32> = 136..=143;
const RFCOMM_MAJOR: u32 = 216;

/// Stable `by-id` names first.
pub fn list() -> Vec<String> {
    let by_id = fs::read_dir("/dev/serial/by-id")
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path().display().to_string());
    // serialport panics where there is no sysfs, as in some containers.
    let found = Path::new("/sys/class/tty").is_dir().then(serialport::available_ports).and_then(Result::ok);
    by_id.chain(found.into_iter().flatten().map(|port| port.port_name)).collect()
}

/// The name of the socket that this port's adapter is plugged into.
pub fn by_socket(port: &Path) -> Option<PathBuf> {
    let mut sockets = fs::read_dir("/dev/serial/by-path").ok()?.flatten().map(|entry| entry.path());
    sockets.find(|socket| same_file(socket, port))
}

pub fn describe_ports() -> String {
    match list().join(", ") {
        ports if ports.is_empty() => "No serial port is in sight.".into(),
        ports => format!("Ports in sight: {ports}."),
    }
}

/// Takes an `flock`, which ends with the process, however that ends.
pub(super) fn open(path: &Path) -> Result<OwnedFd> {
    let name = path.display();
    let opened =
        rustix::fs::open(path, OFlags::RDWR | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())
            .and_then(|port| {
                termios::tcgetattr(&port)?;
                rustix::fs::flock(&port, FlockOperation::NonBlockingLockExclusive)?;
                request_low_latency(port.as_fd());
                Ok(port)
            });
    opened.map_err(|errno| match errno {
        Errno::BUSY | Errno::WOULDBLOCK => Busy(Address::Serial(path.into())).into(),
        Errno::NOENT | Errno::NXIO | Errno::NODEV => anyhow!(
            "there is no port {name}; plug in the adapter and check the name. {} If a USB adapter appears and then goes, ModemManager or brltty has taken it",
            describe_ports()
        ),
        Errno::ACCESS => anyhow!("permission to open {name} is denied; {}", access::cure(path)),
        Errno::PERM => anyhow!(
            "a sandbox forbids opening {name}, whatever the user's groups; allow the device in the container's settings or the unit's DeviceAllow"
        ),
        Errno::HOSTDOWN | Errno::HOSTUNREACH | Errno::CONNREFUSED => {
            anyhow!("the Bluetooth link behind {name} does not come up ({errno}); switch the robot on, and check that it is paired")
        }
        Errno::NOTTY | Errno::ISDIR => WrongAddress(format!("{name} is not a serial port. {}", describe_ports())).into(),
        other => anyhow!("cannot open {name}: {other}. {}", describe_ports()),
    })
}

/// Sets `TIOCEXCL`, which also keeps out programs that ignore `flock`, and says whether it did.
///
/// The flag stays until the terminal's last close. `rfcomm` and a pseudo-terminal's master keep theirs open, so
/// there a killed process would lock its user out of `stop`.
pub fn try_set_exclusive(port: BorrowedFd) -> bool {
    let Ok(major) = rustix::fs::fstat(port).map(|file| rustix::fs::major(file.st_rdev)) else { return false };
    !PTY_MAJORS.contains(&major) && major != RFCOMM_MAJOR && termios::ioctl_tiocexcl(port).is_ok()
}

/// Raw bytes, with no flow control. The library does not open the port itself, as it would hide why
/// that failed, and would clear the exclusive flag of a port that is busy.
#[allow(unsafe_code)]
pub(super) fn stream(port: BorrowedFd) -> io::Result<SerialStream> {
    let mut settings = termios::tcgetattr(port)?;
    settings.make_raw();
    settings.input_modes.remove(InputModes::IXOFF | InputModes::IXANY | InputModes::INPCK);
    settings.control_modes.remove(ControlModes::CRTSCTS);
    settings.control_modes.insert(ControlModes::CLOCAL | ControlModes::CREAD);
    termios::tcsetattr(port, OptionalActions::Now, &settings)?;
    // `from_raw_fd` sets `TIOCEXCL`, so it is given a placeholder, which the port then replaces.
    let placeholder = rustix::fs::memfd_create("placeholder", MemfdFlags::CLOEXEC)?;
    // SAFETY: nothing else owns the placeholder.
    let terminal = unsafe { serialport::TTYPort::from_raw_fd(placeholder.into_raw_fd()) };
    // SAFETY: both descriptors are open, and `terminal` goes on owning the second.
    if unsafe { libc::dup3(port.as_raw_fd(), terminal.as_raw_fd(), libc::O_CLOEXEC) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(terminal.try_into()?)
}

/// FTDI adapters hold bytes back for 16 ms unless told not to. Other ports refuse, harmlessly.
#[allow(unsafe_code)]
fn request_low_latency(port: BorrowedFd) {
    // A `serial_struct`, whose fifth int is the flags.
    let mut settings: [libc::c_int; 32] = [0; 32];
    // SAFETY: both calls touch one `serial_struct`, of at most 72 bytes, in a buffer of 128.
    unsafe {
        if libc::ioctl(port.as_raw_fd(), libc::TIOCGSERIAL, settings.as_mut_ptr()) == 0 {
            settings[4] |= LOW_LATENCY;
            libc::ioctl(port.as_raw_fd(), libc::TIOCSSERIAL, settings.as_ptr());
        }
    }
}

/// How many ms a USB adapter holds bytes back, if it says.
pub fn latency_timer(path: &Path) -> Option<u32> {
    let device = fs::canonicalize(path).ok()?;
    fs::read_to_string(Path::new("/sys/class/tty").join(device.file_name()?).join("device/latency_timer"))
        .ok()?
        .trim()
        .parse()
        .ok()
}
