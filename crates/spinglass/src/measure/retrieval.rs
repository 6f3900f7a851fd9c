//! Finding rows by the cosine of their codes.

use candle_core::Tensor;
use rayon::prelude::*;

use crate::Result;
use crate::error::require;
use crate::kernel::multiply;
use crate::rows::in_parts;

/// Cosines held at a time.
const MOST_HELD: usize = 1 << 22;

/// A row that lies near another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighbour {
    /// Its number, from 0.
    pub row: u32,
    /// Of the angle between the two codes. A code of all zeros has 0 with any.
    pub cosine: f32,
}

/// Codes to search among.
pub struct Index {
    directions: Tensor,
}

impl Index {
    /// From a row for each code.
    pub fn new(codes: &Tensor) -> Result<Self> {
        Ok(Self { directions: directions(codes)? })
    }

    /// The `count` nearest rows to each of some other codes, nearest first. Ties go to the earlier.
    pub fn nearest(&self, codes: &Tensor, count: usize) -> Result<Vec<Vec<Neighbour>>> {
        self.search(&directions(codes)?, &[], count)
    }

    /// The same for some of its own rows, none of which finds itself.
    pub fn around(&self, rows: &[u32], count: usize) -> Result<Vec<Vec<Neighbour>>> {
        let numbers = Tensor::new(rows, self.directions.device())?;
        self.search(&self.directions.index_select(&numbers, 0)?, rows, count)
    }

    /// For each of the `depths`, the share of that many neighbours that have a query's own class.
    pub fn precision(
        &self,
        classes: &[u32],
        queries: &[u32],
        depths: &[usize],
    ) -> Result<Vec<f64>> {
        require!(classes.len() == self.directions.dim(0)?, "each row needs a class");
        let found = self.around(queries, depths.iter().copied().max().unwrap_or(0))?;
        let at = |&depth: &usize| {
            let hits = queries.iter().zip(&found).map(|(&query, found)| {
                let is_hit = |it: &&Neighbour| classes[it.row as usize] == classes[query as usize];
                found[..depth].iter().filter(is_hit).count()
            });
            hits.sum::<usize>() as f64 / (depth * queries.len()) as f64
        };
        Ok(depths.iter().map(at).collect())
    }

    fn search(
        &self,
        queries: &Tensor,
        selves: &[u32],
        count: usize,
    ) -> Result<Vec<Vec<Neighbour>>> {
        let (len, mut found) = (self.directions.dim(0)?, Vec::new());
        let others = len - usize::from(!selves.is_empty());
        require!((1..=others).contains(&count), "there are {others} rows to find {count} among");
        for part in in_parts(queries, len, MOST_HELD)? {
            let cosines = multiply(&part, &self.directions.t()?)?.flatten_all()?.to_vec1()?;
            let first = found.len();
            found.par_extend(cosines.par_chunks(len).enumerate().map(|(query, cosines)| {
                largest(cosines, selves.get(first + query).copied(), count)
            }));
        }
        Ok(found)
    }
}

fn directions(codes: &Tensor) -> Result<Tensor> {
    let lengths = codes.sqr()?.sum_keepdim(1)?.sqrt()?.maximum(f32::MIN_POSITIVE)?;
    Ok(codes.broadcast_div(&lengths)?.contiguous()?)
}

/// Gathers those that beat the least of the best so far, and thins them out now and then.
fn largest(cosines: &[f32], own: Option<u32>, count: usize) -> Vec<Neighbour> {
    let thin = |best: &mut Vec<Neighbour>| {
        best.sort_by(|a, b| b.cosine.total_cmp(&a.cosine));
        best.truncate(count);
        best[count - 1].cosine
    };
    let (mut best, mut least) = (Vec::new(), f32::NEG_INFINITY);
    for (row, &cosine) in (0..).zip(cosines) {
        // A code that has overflowed is as far as can be from any.
        let cosine = cosine.max(-1.0);
        if cosine > least && Some(row) != own {
            best.push(Neighbour { row, cosine: cosine.min(1.0) });
            if best.len() == 2 * count {
                least = thin(&mut best);
            }
        }
    }
    thin(&mut best);
    best
}
