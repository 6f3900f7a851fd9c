//! Which of a step's calls may run side by side. Most are too small to fill a GPU alone.

use std::ops::Range;

use super::Call;

/// Sequences of calls that may overlap. Each needs its own workspace for cuBLAS.
pub(super) const LANES: usize = 16;

/// A call, which follows the earlier calls of its lane.
pub(super) struct Scheduled<'a> {
    pub call: &'a Call,
    pub lane: usize,
    /// The numbers of calls in other lanes that must also end first.
    pub waits: Vec<usize>,
    /// For each lane, its last call that is sure to have ended when this one has.
    ended: [Option<usize>; LANES],
    /// The calls on the longest path that ends with it.
    depth: usize,
}

/// Memory that a call uses.
pub(super) struct Access {
    pub bytes: Range<u64>,
    pub writes: bool,
}

/// Keeps two calls in order only if one writes memory that the other uses.
pub(super) fn schedule<'a>(calls: &[&'a Call]) -> Vec<Scheduled<'a>> {
    let accesses = Vec::from_iter(calls.iter().map(|call| call.accesses()));
    let (mut plan, mut last) = (Vec::<Scheduled>::new(), [None::<usize>; LANES]);
    for (number, &call) in calls.iter().enumerate() {
        let (mut waits, mut ended) = (Vec::new(), [None; LANES]);
        for (earlier, other) in plan.iter().enumerate().rev() {
            if ended[other.lane] < Some(earlier) && clash(&accesses[number], &accesses[earlier]) {
                waits.push(earlier);
                ended = join(ended, other.ended);
            }
        }
        // A lane that the call must wait for anyway costs nothing. Failing that, take the shortest.
        let cost = |&lane: &usize| {
            last[lane].map_or(1, |it| if ended[lane] == Some(it) { 0 } else { 1 + plan[it].depth })
        };
        let lane = (0..LANES).min_by_key(cost).expect("there are lanes");
        waits.retain(|&earlier| plan[earlier].lane != lane);
        let before = last[lane].replace(number);
        ended = before.map_or(ended, |it| join(ended, plan[it].ended));
        ended[lane] = Some(number);
        let depth = 1 + waits.iter().chain(&before).map(|&it| plan[it].depth).max().unwrap_or(0);
        plan.push(Scheduled { call, lane, waits, ended, depth });
    }
    plan
}

fn join(own: [Option<usize>; LANES], other: [Option<usize>; LANES]) -> [Option<usize>; LANES] {
    std::array::from_fn(|lane| own[lane].max(other[lane]))
}

fn clash(own: &[Access], others: &[Access]) -> bool {
    let overlap = |a: &Range<u64>, b: &Range<u64>| a.start < b.end && b.start < a.end;
    own.iter().any(|a| others.iter().any(|b| (a.writes || b.writes) && overlap(&a.bytes, &b.bytes)))
}
