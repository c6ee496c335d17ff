//! Orders blocks so that each comes after those that dominate it.

/// The blocks that block 0 reaches, in reverse postorder, then the others as they are written;
/// and how many are reached. Where there is a choice, the order of the text is kept.
pub fn dominators_first(mut successors: Vec<Vec<usize>>) -> (Vec<usize>, usize) {
    successors.iter_mut().for_each(|each| each.sort_unstable());
    let mut is_reached = vec![false; successors.len()];
    let mut order = Vec::with_capacity(successors.len());
    let mut path = Vec::new();
    if let Some(entry) = is_reached.first_mut() {
        *entry = true;
        path.push(0);
    }
    while let Some(&block) = path.last() {
        match successors[block].pop() {
            Some(next) if !std::mem::replace(&mut is_reached[next], true) => path.push(next),
            Some(_) => {}
            None => order.extend(path.pop()),
        }
    }
    order.reverse();
    let reached = order.len();
    order.extend((0..successors.len()).filter(|&block| !is_reached[block]));
    (order, reached)
}
