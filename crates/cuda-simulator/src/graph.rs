//! Graphs, which run as far out of order as they allow.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::device::with_context;
use crate::handles::Handle;
use crate::memory::Memory;
use crate::refusal::{Result, Status, require};
use crate::settings::{Defect, SETTINGS};
use crate::work::{Access, Work};
use crate::{Out, tally};

#[derive(Clone)]
pub struct Node {
    pub work: Arc<dyn Work>,
    /// Every node that must end first.
    pub after: BTreeSet<usize>,
}

#[derive(Clone)]
pub struct Graph {
    nodes: Vec<Node>,
    order: Vec<usize>,
}

impl Graph {
    /// Takes each node as early as it may run, beginning with the last, so that a missing wait shows.
    pub fn new(nodes: Vec<Node>) -> Self {
        fn take(nodes: &[Node], number: usize, taken: &mut [bool], order: &mut Vec<usize>) {
            if !std::mem::replace(&mut taken[number], true) {
                nodes[number].after.iter().rev().for_each(|&it| take(nodes, it, taken, order));
                order.push(number);
            }
        }
        let (mut taken, mut order) = (vec![false; nodes.len()], Vec::new());
        (0..nodes.len()).rev().for_each(|number| take(&nodes, number, &mut taken, &mut order));
        Self { nodes, order }
    }

    fn run(&self, memory: &Memory) -> Result {
        let lost = usize::from(Defect::current() == Defect::LossyGraphs);
        let mut done: Vec<(usize, Vec<Access>)> = Vec::new();
        for &number in &self.order[..self.order.len().saturating_sub(lost)] {
            let Node { work, after } = &self.nodes[number];
            tally::replayed(work.name());
            let accesses = work.run(memory)?;
            if !SETTINGS.checks {
                continue;
            }
            for (other, others) in done.iter().filter(|(other, _)| !after.contains(other)) {
                let races = accesses.iter().any(|own| others.iter().any(|it| own.clashes_with(it)));
                let names = [work.name(), self.nodes[*other].work.name()];
                require!(!races, LaunchFailed, "{} race in a graph", names.join(" and "));
            }
            done.push((number, accesses));
        }
        Ok(())
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphInstantiateWithFlags(
    out: Out<Handle>,
    graph: Handle,
    _flags: u64,
) -> Status {
    with_context(|gpu| {
        let copy = gpu.graphs.get(graph)?.clone();
        out.write(gpu.instantiated_graphs.insert(copy));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphLaunch(graph: Handle, stream: Handle) -> Status {
    with_context(|gpu| {
        gpu.ensure_running(stream, "a graph's launch")?;
        tally::call("graph", "graphs");
        gpu.instantiated_graphs.get(graph)?.run(&gpu.memory)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphDestroy(graph: Handle) -> Status {
    with_context(|gpu| gpu.graphs.remove(graph).map(drop))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphExecDestroy(graph: Handle) -> Status {
    with_context(|gpu| gpu.instantiated_graphs.remove(graph).map(drop))
}
