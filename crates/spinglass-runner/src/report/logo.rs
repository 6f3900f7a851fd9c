//! Weights over an alignment, as stacks of letters.

use anyhow::Result;
use maud::{Markup, html};

use super::{Subject, filters};

const MOST_SITES: usize = 400;
const SHOWN_AT_FIRST: usize = 6;
/// In all the logos together, which keeps the page to a few megabytes. The tallest are drawn.
const MOST_LETTERS: usize = 30_000;
const SHORTEST: f32 = 2.5;
const SITE: f32 = 22.0;
/// Of the tallest stack, above the line or below it.
const HALF: f32 = 70.0;
/// Of a monospaced font of size 1.
const CAPITAL: [f32; 2] = [0.6, 0.73];

pub fn section(subject: &Subject) -> Result<Option<Markup>> {
    let Some(letters) = subject.schema().alphabet().map(|it| it.letters()) else { return Ok(None) };
    let mut logos = Vec::new();
    if let Some(couplings) = subject.model().as_couplings() {
        logos.push((
            "Each site's field".into(),
            couplings.net.bias.to_vec1()?[..subject.schema().model_columns()].to_vec(),
        ));
    }
    let units = filters::chosen(subject.model(), usize::MAX, true)?.into_iter();
    logos.extend(
        units.map(|(unit, weights)| (format!("The weights of hidden unit {unit}"), weights)),
    );
    let (first, rest) = logos.split_at(logos.len().min(SHOWN_AT_FIRST));
    let figure = |(caption, weights): &(String, Vec<f32>)| {
        html! { figure { figcaption { (caption) } .scroll { (logo(letters, weights, MOST_LETTERS / logos.len())) } } }
    };
    Ok(Some(html! {
        p { "A letter's height is its weight less its site's mean: favoured above the line, and avoided below." }
        @for it in first { (figure(it)) }
        @if !rest.is_empty() {
            details { summary { "The other " (rest.len()) " hidden units, strongest first" } @for it in rest { (figure(it)) } }
        }
    }))
}

fn logo(letters: &str, weights: &[f32], most_letters: usize) -> Markup {
    let centred = |site: &[f32]| {
        let mean = site.iter().sum::<f32>() / site.len() as f32;
        let mut stack =
            Vec::from_iter(letters.chars().zip(site.iter().map(|weight| weight - mean)));
        stack.sort_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
        stack
    };
    let sites = Vec::from_iter(weights.chunks(letters.len()).take(MOST_SITES).map(centred));
    let heights = sites.iter().map(|stack| stack.iter().map(|it| it.1.max(0.0)).sum());
    let (scale, width) =
        (HALF / heights.fold(f32::MIN_POSITIVE, f32::max), SITE * sites.len() as f32);
    let mut heights = Vec::from_iter(sites.iter().flatten().map(|it| scale * it.1.abs()));
    heights.sort_unstable_by(|a, b| b.total_cmp(a));
    let shortest = heights.get(most_letters).map_or(SHORTEST, |height| height.max(SHORTEST));
    html! { svg.logo width=(width) height=(2.0 * HALF + 16.0) role="img" aria-label="a sequence logo" {
        line.grid x1="0" x2=(width) y1=(HALF) y2=(HALF) {}
        @for (site, stack) in sites.iter().enumerate() {
            @let x = SITE * site as f32;
            @for (letter, baseline, height) in stacked(stack, scale).filter(|it| it.2 > shortest) {
                @let size = [SITE / CAPITAL[0], height / CAPITAL[1]];
                text.letter fill=(colour(letter)) transform=(format!("translate({x},{baseline:.1}) scale({:.0},{:.1})", size[0], size[1])) { (letter) }
            }
            @if site % 5 == 4 || site == 0 { text x=(x + SITE / 2.0) y=(2.0 * HALF + 13.0) text-anchor="middle" { (site + 1) } }
        }
    } }
}

/// Each letter's baseline and height.
fn stacked(stack: &[(char, f32)], scale: f32) -> impl Iterator<Item = (char, f32, f32)> {
    stack.iter().scan([HALF; 2], move |[top, bottom], &(letter, weight)| {
        let height = scale * weight.abs();
        if weight > 0.0 {
            *top -= height;
            Some((letter, *top + height, height))
        } else {
            *bottom += height;
            Some((letter, *bottom, height))
        }
    })
}

/// By a residue's chemistry, which also tells the four bases apart.
fn colour(letter: char) -> &'static str {
    match letter {
        'D' | 'E' => "#c22",
        'H' | 'K' | 'R' => "#25c",
        'N' | 'Q' | 'S' | 'T' | 'U' => "#93b",
        'F' | 'W' | 'Y' | 'C' => "#c80",
        'G' | 'P' => "#283",
        '-' => "#999",
        _ => "#222",
    }
}
