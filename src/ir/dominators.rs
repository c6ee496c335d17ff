//! Which blocks every run passes on its way to which others.

/// Blocks are numbered in reverse postorder, and all can be reached.
pub struct Dominators {
    /// For each block, its place in a preorder of the dominator tree, and the size of its subtree.
    subtrees: Vec<(usize, usize)>,
}

impl Dominators {
    pub fn new(successors: &[Vec<usize>]) -> Dominators {
        let mut predecessors = vec![Vec::new(); successors.len()];
        for (block, successors) in successors.iter().enumerate() {
            successors.iter().for_each(|&next| predecessors[next].push(block));
        }
        let (mut parents, mut has_changed) = (vec![None; successors.len()], true);
        while std::mem::take(&mut has_changed) {
            for block in 1..parents.len() {
                // The last predecessor goes first, so that a long chain of exits is climbed once.
                let seen = predecessors[block].iter().rev().copied();
                let seen = seen.filter(|&it| it == 0 || parents[it].is_some());
                let above = |block: usize| parents[block].unwrap_or(0);
                let parent = seen.reduce(|one, other| common_dominator(one, other, above));
                has_changed |= std::mem::replace(&mut parents[block], parent) != parent;
            }
        }
        let mut subtrees = vec![(0, 1); parents.len()];
        for block in (1..parents.len()).rev() {
            let parent = parents[block].unwrap_or(0);
            subtrees[block].0 = subtrees[parent].1;
            subtrees[parent].1 += subtrees[block].1;
        }
        for block in 1..parents.len() {
            subtrees[block].0 += subtrees[parents[block].unwrap_or(0)].0;
        }
        Dominators { subtrees }
    }

    /// A block dominates itself.
    pub fn dominates(&self, first: usize, second: usize) -> bool {
        let (start, size) = self.subtrees[first];
        (start..start + size).contains(&self.subtrees[second].0)
    }
}

/// The last block that dominates both. `parent` gives a block's immediate dominator, whose number is
/// lower.
pub fn common_dominator(
    mut one: usize,
    mut other: usize,
    parent: impl Fn(usize) -> usize,
) -> usize {
    while one != other {
        (one, other) = (one.min(other), parent(one.max(other)));
    }
    one
}

#[cfg(test)]
mod tests {
    #[test]
    fn neither_arm_of_a_diamond_in_a_loop_dominates_the_join() {
        let successors = [vec![1], vec![2, 3], vec![4], vec![4], vec![1, 5], vec![]];
        let dominators = super::Dominators::new(&successors);
        let of = |block| Vec::from_iter((0..6).filter(|&it| dominators.dominates(it, block)));
        assert_eq!([of(1), of(3), of(5)], [vec![0, 1], vec![0, 1, 3], vec![0, 1, 4, 5]]);
    }
}
