//! Operations that move lanes and bit fields about.

use smallvec::SmallVec;

use super::{Builder, Wide, WideType};
use crate::ir::{Flags, Op, Type, Value, mask};

impl Builder<'_> {
    pub fn bitcast(&mut self, value: Wide, ty: WideType) -> Option<Wide> {
        if value.ty == ty {
            return Some(value);
        } else if value.ty.size() != ty.size() {
            return None;
        }
        let mut sources = value.span();
        self.assemble(ty, |builder, _, piece| {
            let source = builder.pieces[sources.next()?];
            builder.node(Op::Bitcast, piece, Flags::empty(), &[source])
        })
    }

    /// A scalar in each of `lanes` lanes. A value that has so many already is left alone.
    pub fn splat(&mut self, value: Wide, lanes: u32) -> Option<Wide> {
        if value.ty.lanes == lanes {
            return Some(value);
        }
        self.vector(&vec![value; lanes as usize])
    }

    /// The vector of these scalars.
    pub fn vector(&mut self, elements: &[Wide]) -> Option<Wide> {
        let ty = WideType::new(elements.first()?.ty.bits, elements.len() as u32)?;
        let scalars: Vec<_> =
            elements.iter().map(|&each| self.single(each)).collect::<Option<_>>()?;
        self.assemble(ty, |builder, start, piece| {
            builder.gather(&scalars[start as usize..][..piece.lanes() as usize])
        })
    }

    /// The lane at a known index, which is poison past the end.
    pub fn element(&mut self, vector: Wide, index: u128) -> Option<Wide> {
        if index >= vector.ty.lanes.into() {
            return self.poison(WideType { lanes: 1, ..vector.ty });
        }
        self.slice(vector, index as u32, 1).map(|lane| self.wrap(lane))
    }

    /// `extractelement`.
    pub fn extract(&mut self, vector: Wide, index: Wide) -> Option<Wide> {
        if let Some(index) = self.as_constant(index) {
            return self.element(vector, index);
        }
        let mut chosen = self.element(vector, 0)?;
        for lane in 1..=mask(index.ty.bits).min(u128::from(vector.ty.lanes) - 1) {
            let is_chosen = self.with_constant(Op::Eq, index, lane)?;
            let element = self.element(vector, lane)?;
            chosen = self.op(Op::Select, &[is_chosen, element, chosen])?;
        }
        self.poison_past_end(chosen, index, vector.ty.lanes)
    }

    /// `insertelement`.
    pub fn insert(&mut self, vector: Wide, element: Wide, index: Wide) -> Option<Wide> {
        let WideType { bits, lanes } = vector.ty;
        let Some(index) = self.as_constant(index) else {
            // Lane numbers as wide as the elements make the cheapest mask, if they fit.
            let wanted = self.resize(index, bits.max(8), Op::ZExt)?;
            let wanted = self.splat(wanted, lanes)?;
            let numbers = self.constant(wanted.ty, |lane| Some(lane.into()))?;
            let is_chosen = self.op(Op::Eq, &[wanted, numbers])?;
            let element = self.splat(element, lanes)?;
            let inserted = self.op(Op::Select, &[is_chosen, element, vector])?;
            return self.poison_past_end(inserted, index, lanes);
        };
        if index >= lanes.into() {
            return self.poison(vector.ty);
        }
        let element = self.single(element)?;
        self.assemble(vector.ty, |builder, start, piece| {
            let (old, _) = builder.locate(vector, start);
            match (index as u32).checked_sub(start).filter(|&lane| lane < piece.lanes()) {
                Some(lane) => builder.with_lane(old, lane, element),
                None => Some(old),
            }
        })
    }

    fn poison_past_end(&mut self, value: Wide, index: Wide, lanes: u32) -> Option<Wide> {
        if u128::from(lanes) > mask(index.ty.bits) {
            return Some(value);
        }
        let is_inside = self.with_constant(Op::Ult, index, lanes.into())?;
        let is_inside = self.splat(is_inside, value.ty.lanes)?;
        self.op(Op::PoisonUnless, &[is_inside, value])
    }

    /// Picks from the lanes of all `sources` in turn. A lane whose index is `None` is poison.
    pub fn shuffle(&mut self, sources: &[Wide], indexes: &[Option<u32>]) -> Option<Wide> {
        let source_type = sources.first()?.ty;
        let lanes = source_type.lanes;
        if sources.iter().any(|source| source.ty != source_type)
            || indexes.iter().flatten().any(|index| (index / lanes) as usize >= sources.len())
        {
            return None;
        }
        let ty = WideType::new(source_type.bits, indexes.len() as u32)?;
        self.assemble(ty, |builder, start, piece| {
            let indexes = &indexes[start as usize..][..piece.lanes() as usize];
            let picks: Vec<_> = fill_gaps(indexes, lanes * sources.len() as u32)
                .map(|index| builder.locate(sources[(index / lanes) as usize], index % lanes))
                .collect();
            let picked = builder.pick(&picks)?;
            builder.poison_lanes(picked, |lane| indexes[lane as usize].is_none())
        })
    }

    /// `count` lanes from `start`, among the lanes of all `sources` in turn.
    pub fn subvector(&mut self, sources: &[Wide], start: u32, count: u32) -> Option<Wide> {
        self.shuffle(sources, &(start..start.checked_add(count)?).map(Some).collect::<Vec<_>>())
    }

    /// The node whose lanes are these lanes of other nodes, by the plainest operator that does it.
    fn pick(&mut self, picks: &[(Value, u32)]) -> Option<Value> {
        let ((a, start), count) = (picks[0], picks.len() as u32);
        let b = picks.iter().map(|pick| pick.0).find(|&source| source != a).unwrap_or(a);
        let lanes = self.type_of(a).lanes();
        let is_run = (start..).zip(picks).all(|(lane, &pick)| pick == (a, lane));
        if is_run
            && start.is_multiple_of(count)
            && lanes.is_multiple_of(count)
            && (lanes / count).is_power_of_two()
        {
            return self.part(a, start, count);
        } else if picks.iter().all(|&pick| pick == (a, start)) {
            let element = self.lane(a, start)?;
            return self.gather(&vec![element; picks.len()]);
        }
        let has_two_sources = lanes > 1
            && self.type_of(a) == self.type_of(b)
            && picks.iter().all(|pick| pick.0 == a || pick.0 == b);
        let index = |i: u32| picks[i as usize].1 + if picks[i as usize].0 == a { 0 } else { lanes };
        if has_two_sources && count == 2 * lanes && (0..count).all(|i| index(i) == i) {
            return self.structure(Op::Concat, &[a, b]);
        } else if let Some(ty) = Type::new(8, count).filter(|_| has_two_sources) {
            let indexes = self.function.dag.constant(ty, ty.pack(|i| index(i).into()));
            return self.structure(Op::Shuffle, &[a, b, indexes]);
        }
        let is_alike = |pick: &(Value, u32)| self.type_of(pick.0) == self.type_of(a);
        if count > 2 && count <= 16 && lanes > 1 && picks.iter().all(is_alike) {
            // The lanes of two sources are put in their places, and so are those of the rest.
            let is_first = |pick: &(Value, u32)| pick.0 == a || pick.0 == b;
            let mut side = |wanted: bool| {
                let filler = *picks.iter().find(|it| is_first(it) == wanted)?;
                let own = picks.iter().map(|it| if is_first(it) == wanted { *it } else { filler });
                self.pick(&own.collect::<Vec<_>>())
            };
            let sides = [side(true)?, side(false)?];
            let blend =
                (0..).zip(picks).map(|(lane, it)| (sides[usize::from(!is_first(it))], lane));
            return self.pick(&blend.collect::<Vec<_>>());
        }
        let lanes: Option<Vec<_>> =
            picks.iter().map(|&(from, lane)| self.lane(from, lane)).collect();
        self.gather(&lanes?)
    }

    /// Folds all lanes with an associative and commutative operator.
    pub fn reduce(&mut self, op: Op, flags: Flags, vector: Wide) -> Option<Wide> {
        let mut parts = self.pieces(vector).to_vec();
        if parts.iter().all(|&part| self.type_of(part) == self.type_of(parts[0])) {
            parts = vec![self.fold(op, flags, parts)?];
        }
        let reduction = Op::ALL.iter().find(|each| each.reduces_with() == Some(op));
        let mut scalars = Vec::new();
        for part in parts {
            match (reduction, self.type_of(part).lanes()) {
                (Some(&reduction), 2..) => scalars.push(self.structure(reduction, &[part])?),
                (_, lanes) => (0..lanes).for_each(|lane| scalars.extend(self.lane(part, lane))),
            }
        }
        self.fold(op, flags, scalars).map(|result| self.wrap(result))
    }

    /// A balanced tree of `op` over nodes of one type.
    fn fold(&mut self, op: Op, flags: Flags, mut values: Vec<Value>) -> Option<Value> {
        let ty = self.type_of(*values.first()?);
        while values.len() > 1 {
            let combine = |pair: &[Value]| match pair {
                &[last] => Some(last),
                _ => self.node(op, ty, flags, pair),
            };
            values = values.chunks(2).map(combine).collect::<Option<_>>()?;
        }
        values.pop()
    }

    /// `size` bits of `value` from bit `offset`, as a scalar.
    pub fn bit_field(&mut self, value: Wide, mut offset: u32, size: u32) -> Option<Wide> {
        WideType::new(size, 1).filter(|_| offset.saturating_add(size) <= value.ty.size())?;
        let mut value = self.as_scalar(value)?;
        while offset > 0 {
            let half = value.ty.bits / 2;
            if value.ty.bits % 2 == 1 || offset < half && offset + size > half {
                value = self.with_constant(Op::LShr, value, offset.into())?;
                break;
            } else if offset < half {
                value = self.resize(value, half, Op::ZExt)?;
            } else {
                let high = self.structure(Op::Hi, &[self.single(value)?])?;
                (value, offset) = (self.wrap(high), offset - half);
            }
        }
        self.resize(value, size, Op::ZExt)
    }

    /// The bits of `value` as a scalar, with those from `offset` replaced by `field`.
    pub fn with_bit_field(&mut self, value: Wide, offset: u32, field: Wide) -> Option<Wide> {
        let (value, field) = (self.as_scalar(value)?, self.as_scalar(field)?);
        let above = value.ty.bits.checked_sub(offset.checked_add(field.ty.bits)?)?;
        if field.ty.bits * 2 == value.ty.bits && (offset == 0 || above == 0) {
            let other = self.bit_field(value, above, field.ty.bits)?;
            return self.merge(&if offset == 0 { [field, other] } else { [other, field] });
        }
        let kept = self.with_constant(Op::And, value, !(mask(field.ty.bits) << offset))?;
        self.or_shifted(kept, offset, field)
    }

    /// The scalar made of the bits of `parts`, lowest first.
    pub fn merge(&mut self, parts: &[Wide]) -> Option<Wide> {
        let ty = WideType::new(parts.iter().map(|part| part.ty.size()).sum(), 1)?;
        let mut scalars = SmallVec::<[Wide; 4]>::new();
        for &part in parts {
            scalars.push(self.as_scalar(part)?);
        }
        if parts.len().is_power_of_two() && scalars.iter().all(|part| part.ty == scalars[0].ty) {
            let nodes: Option<Vec<_>> = scalars.iter().map(|&part| self.single(part)).collect();
            return self.concatenate(&nodes?).map(|merged| self.wrap(merged));
        }
        let mut offset = scalars[0].ty.bits;
        let mut merged = self.resize(scalars[0], ty.bits, Op::ZExt)?;
        for &part in &scalars[1..] {
            merged = self.or_shifted(merged, offset, part)?;
            offset += part.ty.bits;
        }
        Some(merged)
    }

    fn or_shifted(&mut self, value: Wide, offset: u32, field: Wide) -> Option<Wide> {
        let field = self.resize(field, value.ty.bits, Op::ZExt)?;
        let field = self.with_constant(Op::Shl, field, offset.into())?;
        self.op(Op::Or, &[value, field])
    }

    fn as_scalar(&mut self, value: Wide) -> Option<Wide> {
        self.bitcast(value, WideType::new(value.ty.size(), 1)?)
    }
}

/// Chooses indexes below `limit` for poison lanes, continuing the progression of the first two
/// defined ones, so that `<4, 5, poison, 7>` is still a half and `<0, poison, 0, 0>` a splat.
fn fill_gaps(indexes: &[Option<u32>], limit: u32) -> impl Iterator<Item = u32> {
    let mut defined =
        (0i64..).zip(indexes).filter_map(|(i, index)| Some((i, i64::from((*index)?))));
    let (origin, first) = defined.next().unwrap_or_default();
    let stride = defined.next().map_or(1, |(i, second)| (second - first) / (i - origin));
    (0i64..).zip(indexes).map(move |(i, index)| {
        let guess = u32::try_from(first + (i - origin) * stride).ok();
        index.or(guess.filter(|&guess| guess < limit)).unwrap_or(first as u32)
    })
}
