//! Finding rows by the cosine of their codes.

use candle_core::{Device, Tensor};
use rayon::prelude::*;

use crate::Result;
use crate::error::require;
use crate::kernel::{Kernel, Precision, Product, read_in_place, zeros};

/// Queries and rows that are compared at a time, so that their cosines stay in the cache.
const TILE: (usize, usize) = (512, 384);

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
        let others = self.directions.dim(0)? - usize::from(!selves.is_empty());
        require!((1..=others).contains(&count), "there are {others} rows to find {count} among");
        require!(queries.dim(0)? > 0, "there are no rows");
        let shortlist = |query| Shortlist::new(count, selves.get(query).copied());
        let mut shortlists: Vec<_> = (0..queries.dim(0)?).map(shortlist).collect();
        // From inside the thread pool, each tile hands out its work without a sleep and a wake-up.
        match queries.device().is_cpu() {
            true => rayon::scope(|_| self.compare(queries, &mut shortlists)),
            false => self.compare(queries, &mut shortlists),
        }?;
        Ok(shortlists.into_iter().map(Shortlist::finish).collect())
    }

    /// Offers every row to each query's shortlist.
    fn compare(&self, queries: &Tensor, shortlists: &mut [Shortlist]) -> Result<()> {
        let (len, buffer) = (self.directions.dim(0)?, zeros(TILE.0 * TILE.1, queries.device())?);
        for (part, shortlists) in shortlists.chunks_mut(TILE.0).enumerate() {
            let queries = queries.narrow(0, part * TILE.0, shortlists.len())?;
            for first in (0..len).step_by(TILE.1) {
                let shape = (shortlists.len(), TILE.1.min(len - first));
                let cosines = buffer.narrow(0, 0, shape.0 * shape.1)?.reshape(shape)?;
                let rows = self.directions.narrow(0, first, shape.1)?.t()?;
                Product::new(&cosines, &queries, &rows, Precision::F32).run()?;
                let cosines = cosines.to_device(&Device::Cpu)?;
                let cosines = read_in_place::<f32>(&cosines)?;
                let offers = shortlists.par_iter_mut().zip(cosines.par_chunks(shape.1));
                offers.with_min_len(32).for_each(|(list, cosines)| list.offer(first, cosines));
            }
        }
        Ok(())
    }
}

fn directions(codes: &Tensor) -> Result<Tensor> {
    let lengths = codes.sqr()?.sum_keepdim(1)?.sqrt()?.maximum(f32::MIN_POSITIVE)?;
    Ok(codes.broadcast_div(&lengths)?.contiguous()?)
}

/// Gathers the rows that beat the least of the best so far, and thins them out now and then.
struct Shortlist {
    best: Vec<Neighbour>,
    least: f32,
    count: usize,
    own: Option<u32>,
}

impl Shortlist {
    fn new(count: usize, own: Option<u32>) -> Self {
        Self { best: Vec::new(), least: f32::NEG_INFINITY, count, own }
    }

    /// The cosines of the rows from `first` on.
    fn offer(&mut self, first: usize, cosines: &[f32]) {
        // Most runs hold no candidate, and a test without branches finds that out in vectors.
        const RUN: usize = 32;
        let (runs, rest) = cosines.as_chunks::<RUN>();
        for (first, run) in (first as u32..).step_by(RUN).zip(runs) {
            let least = self.least;
            if least < -1.0 || run.iter().fold(false, |any, &it| any | (it > least)) {
                (first..).zip(run).for_each(|(row, &cosine)| self.consider(row, cosine));
            }
        }
        let first = (first + runs.len() * RUN) as u32;
        (first..).zip(rest).for_each(|(row, &cosine)| self.consider(row, cosine));
    }

    fn consider(&mut self, row: u32, cosine: f32) {
        // A code that has overflowed is as far as can be from any.
        let cosine = cosine.max(-1.0);
        if cosine > self.least && Some(row) != self.own {
            self.best.push(Neighbour { row, cosine: cosine.min(1.0) });
            if self.best.len() == 2 * self.count {
                self.thin();
            }
        }
    }

    fn thin(&mut self) {
        self.best.sort_by(|a, b| b.cosine.total_cmp(&a.cosine));
        self.best.truncate(self.count);
        self.least = self.best[self.count - 1].cosine;
    }

    fn finish(mut self) -> Vec<Neighbour> {
        self.thin();
        self.best
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Key;

    #[test]
    fn a_search_across_several_tiles_finds_what_sorting_every_cosine_does() -> Result<()> {
        let codes = Key::new(0).normal((3 * TILE.1 + 9, 5), &Device::Cpu)?;
        let queries = Vec::from_iter((0..TILE.0 as u32 + 3).map(|query| 2 * query));
        let (found, codes) = (Index::new(&codes)?.around(&queries, 7)?, codes.to_vec2::<f32>()?);
        let dot = |a: usize, b: usize| -> f64 {
            codes[a].iter().zip(&codes[b]).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
        };
        for (query, found) in queries.iter().map(|&query| query as usize).zip(found) {
            let cosine = |row| dot(query, row) / (dot(query, query) * dot(row, row)).sqrt();
            let mut all = Vec::from_iter((0..codes.len()).filter(|&row| row != query).map(cosine));
            all.sort_by(|a, b| b.total_cmp(a));
            assert_eq!(found.len(), 7);
            for (found, expected) in found.iter().zip(all) {
                assert!((cosine(found.row as usize) - expected).abs() < 1e-6);
            }
        }
        Ok(())
    }
}
