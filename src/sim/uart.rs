//! What a receiver makes of bytes that were sent with other settings than its own.

use khepera_protocol::Wire;

/// It waits for the line to fall, and then samples the middle of each of its own bits.
pub fn misheard(bytes: &[u8], sent_on: Wire, heard_on: Wire) -> Vec<u8> {
    let bits = 9 + usize::from(sent_on.stop_bits);
    // Times are in the sender's bits.
    let is_high = |time: f64| match (bytes.get(time as usize / bits), time as usize % bits) {
        (Some(_), 0) => false,
        (Some(byte), bit @ 1..=8) => byte >> (bit - 1) & 1 == 1,
        _ => true,
    };
    let own_bit = f64::from(u32::from(sent_on.baud)) / f64::from(u32::from(heard_on.baud));
    let (mut heard, mut busy_until) = (Vec::new(), 0.0);
    for start in (0..bytes.len() * bits).map(|bit| bit as f64) {
        let falls = !is_high(start) && (start == 0.0 || is_high(start - 0.5));
        if falls && start >= busy_until {
            heard.push((0..8).map(|bit| u8::from(is_high(start + (1.5 + f64::from(bit)) * own_bit)) << bit).sum());
            busy_until = start + 9.5 * own_bit;
        }
    }
    heard
}

#[cfg(test)]
mod tests {
    use super::*;
    use khepera_protocol::Baud;

    #[test]
    fn only_the_right_rate_gives_the_bytes_that_were_sent() {
        let (slow, fast) = (Wire::default(), Wire::one_stop_bit(Baud::FASTEST));
        assert_eq!(misheard(b"D,0,0\n", slow, slow), b"D,0,0\n");
        // The start bit and the two lowest, each three times as long.
        assert_eq!(misheard(&[0b1111_1101], slow, fast), [0b0001_1100]);
    }
}
