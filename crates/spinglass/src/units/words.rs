//! Drawing a document's words.

/// Deals `length` words out among `counts`, whose `means` add up to that length.
///
/// The draws are made in rising order, so one pass over the vocabulary places them all.
pub(crate) fn draw_words(
    means: &[f32],
    length: usize,
    uniform: impl Fn(usize) -> f32,
    counts: &mut [f32],
) {
    counts.fill(0.0);
    let (mut word, mut covered, mut beyond) = (0, f64::from(means[0]), 1.0);
    for drawn in 0..length {
        // The least of n uniform numbers leaves u^(1/n) of the range beyond it.
        beyond *= f64::from(uniform(drawn)).powf(((length - drawn) as f64).recip());
        while covered <= (1.0 - beyond) * length as f64 && word + 1 < means.len() {
            word += 1;
            covered += f64::from(means[word]);
        }
        counts[word] += 1.0;
    }
}
