//! When a register is occupied, and by what.

/// A value's stay in a register, from one point to another, both included.
#[derive(Clone, Copy, Debug)]
pub struct Stay {
    pub start: u32,
    pub end: u32,
    /// Copies of one value have one number, and may share a register.
    pub value: u32,
}

/// Stays in order, none of which overlap.
#[derive(Clone, Debug, Default)]
pub struct Timeline(Vec<Stay>);

impl Timeline {
    fn overlapping(&self, stay: &Stay) -> std::ops::Range<usize> {
        let first = self.0.partition_point(|other| other.end < stay.start);
        first..first + self.0[first..].partition_point(|other| other.start <= stay.end)
    }

    pub fn admits(&self, stay: &Stay) -> bool {
        self.0[self.overlapping(stay)].iter().all(|other| other.value == stay.value)
    }

    pub fn admits_all(&self, other: &Timeline) -> bool {
        other.0.iter().all(|stay| self.admits(stay))
    }

    /// Adds a stay that it admits.
    pub fn insert(&mut self, stay: Stay) {
        let range = self.overlapping(&stay);
        let joined = self.0[range.clone()].iter().fold(stay, |joined, other| Stay {
            start: joined.start.min(other.start),
            end: joined.end.max(other.end),
            ..joined
        });
        self.0.splice(range, [joined]);
    }

    pub fn absorb(&mut self, other: &Timeline) {
        other.0.iter().for_each(|&stay| self.insert(stay));
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}
