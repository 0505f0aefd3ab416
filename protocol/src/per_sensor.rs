//! One value for each sensor of a robot, however many it has, without allocating.

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::{
    fmt,
    ops::{Deref, DerefMut},
};

/// No robot of the family has more infrared sensors.
pub const MOST_SENSORS: usize = 12;

/// Reads as a slice.
#[derive(Clone, Copy, Default)]
pub struct PerSensor<T> {
    values: [T; MOST_SENSORS],
    count: u8,
}

impl<T: Copy + Default> PerSensor<T> {
    /// Panics beyond [`MOST_SENSORS`].
    #[inline]
    pub fn from_fn(count: usize, mut value: impl FnMut(usize) -> T) -> Self {
        let mut values = [T::default(); MOST_SENSORS];
        for (sensor, slot) in values[..count].iter_mut().enumerate() {
            *slot = value(sensor);
        }
        Self { values, count: count as u8 }
    }

    #[inline]
    pub fn map<U: Copy + Default>(&self, mut change: impl FnMut(T) -> U) -> PerSensor<U> {
        PerSensor::from_fn(self.len(), |sensor| change(self.values[sensor]))
    }
}

impl<T: Copy + Default, const N: usize> From<[T; N]> for PerSensor<T> {
    fn from(values: [T; N]) -> Self {
        const { assert!(N <= MOST_SENSORS) };
        Self::from_fn(N, |sensor| values[sensor])
    }
}

impl<T> Deref for PerSensor<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.values[..usize::from(self.count).min(MOST_SENSORS)]
    }
}

impl<T> DerefMut for PerSensor<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.values[..usize::from(self.count).min(MOST_SENSORS)]
    }
}

impl<T: PartialEq> PartialEq for PerSensor<T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: Eq> Eq for PerSensor<T> {}

impl<T: fmt::Debug> fmt::Debug for PerSensor<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: Serialize> Serialize for PerSensor<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (**self).serialize(serializer)
    }
}

impl<'de, T: Copy + Default + Deserialize<'de>> Deserialize<'de> for PerSensor<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Filler(Self::from_fn(0, |_| T::default())))
    }
}

/// Fills in the values without allocating, as a day's log has five million such lists.
struct Filler<T>(PerSensor<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Filler<T> {
    type Value = PerSensor<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list with a value for each sensor")
    }

    #[inline]
    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<PerSensor<T>, A::Error> {
        let Self(mut all) = self;
        while let Some(value) = list.next_element()? {
            let too_many = || A::Error::custom(format_args!("there are too many sensors; the limit is {MOST_SENSORS}"));
            *all.values.get_mut(usize::from(all.count)).ok_or_else(too_many)? = value;
            all.count += 1;
        }
        Ok(all)
    }
}
