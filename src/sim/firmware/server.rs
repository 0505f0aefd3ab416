//! What K-Team's two servers have in common: nothing is checked, and what is left out keeps its last value.

use super::leading_number;

/// Each reply is printed into a buffer of this size, with its line end and a NUL.
const BUFFER_BYTES: usize = 128;

#[derive(Debug, Default)]
pub struct Server {
    arguments: [Vec<u8>; 2],
    /// The motors keep their last speeds, and nothing is answered until the robot restarts.
    pub has_crashed: bool,
}

impl Server {
    /// Gives the first two, each read after dropping this many characters. A NUL ends the request, as in C.
    pub fn read_arguments(&mut self, request: &[u8], dropped: usize) -> [i32; 2] {
        let request = request.split(|&byte| byte == 0).next().unwrap_or_default();
        let given = request.get(2..).unwrap_or_default().split(|&byte| byte == b',').filter(|field| !field.is_empty());
        self.arguments.iter_mut().zip(given).for_each(|(kept, field)| *kept = field.into());
        let parse = |field: &Vec<u8>| field.get(dropped..).and_then(leading_number).map_or(0, |(number, _)| number);
        self.arguments.each_ref().map(parse)
    }

    /// A reply that overflows the buffer crashes the server, and is not sent.
    pub fn print_reply(&mut self, reply: String) -> String {
        let line = reply + "\r\n";
        self.has_crashed |= line.len() >= BUFFER_BYTES;
        if self.has_crashed { String::new() } else { line }
    }
}
