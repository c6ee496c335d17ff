//! The loops of a control-flow graph.

/// Blocks are numbered in reverse postorder, so an edge that does not go forwards closes a loop.
pub struct Loops {
    /// For each block, the headers of the loops that it is in, outermost first.
    headers: Vec<Vec<usize>>,
}

impl Loops {
    pub fn new<'a>(successors: impl ExactSizeIterator<Item = &'a [usize]>) -> Loops {
        let mut predecessors = vec![Vec::new(); successors.len()];
        for (block, successors) in successors.enumerate() {
            successors.iter().for_each(|&next| predecessors[next].push(block));
        }
        let mut headers = vec![Vec::new(); predecessors.len()];
        for header in 0..predecessors.len() {
            let mut pending = vec![header];
            let is_inside = |block: &&usize| **block >= header;
            pending.retain(|_| predecessors[header].iter().any(|it| is_inside(&it)));
            while let Some(block) = pending.pop() {
                if headers[block].last() != Some(&header) {
                    headers[block].push(header);
                    pending.extend(predecessors[block].iter().filter(is_inside));
                }
            }
        }
        Loops { headers }
    }

    pub fn depth(&self, block: usize) -> usize {
        self.headers[block].len()
    }

    /// Whether `block` is in a loop that `other` is not in.
    pub fn is_hotter(&self, block: usize, other: usize) -> bool {
        self.headers[block].iter().any(|header| !self.headers[other].contains(header))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn nested_loops_and_their_neighbours_are_told_apart() {
        let successors: [&[usize]; 6] = [&[1], &[2], &[2, 3], &[1, 4], &[4, 5], &[]];
        let loops = super::Loops::new(successors.into_iter());
        assert_eq!([0, 1, 2, 3, 4, 5].map(|block| loops.depth(block)), [0, 1, 2, 1, 1, 0]);
        assert!(loops.is_hotter(2, 1) && loops.is_hotter(4, 3) && !loops.is_hotter(3, 2));
    }
}
