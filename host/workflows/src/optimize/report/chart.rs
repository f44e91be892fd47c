//! The metric over the tries, as inline SVG.

use maud::{Markup, html};

use crate::optimize::experiment::{Progress, Verdict};
use crate::optimize::measure::figure;

const WIDTH: f64 = 880.0;
const HEIGHT: f64 = 330.0;
const LEFT: f64 = 92.0;
const RIGHT: f64 = WIDTH - 20.0;
const TOP: f64 = 16.0;
const BOTTOM: f64 = HEIGHT - 62.0;

/// For tries that have no metric.
const GUTTER: f64 = BOTTOM + 22.0;

pub fn draw(progress: &Progress) -> Markup {
    let Progress { baseline, entries, .. } = progress;
    let values = || entries.iter().filter_map(|entry| entry.metric).chain([baseline.metric]);
    let levels = ticks(values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max));
    let (low, high, count) = (levels[0], levels[levels.len() - 1], entries.len().max(1) as u32);
    let round = |place: f64| (place * 10.0).round() / 10.0;
    let x = |iter: u32| round(LEFT + 16.0 + (RIGHT - LEFT - 32.0) * f64::from(iter) / f64::from(count));
    let y = |value: f64| round(BOTTOM - (BOTTOM - TOP) * ((value - low) / (high - low)));
    let steps: String = progress
        .kept()
        .filter_map(|entry| Some(format!("H{}V{}", x(entry.iter), y(entry.metric?))))
        .collect();
    html! {
        figure {
            svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label={ (baseline.name) " at each try" } {
                @for level in &levels {
                    line.grid x1=(LEFT) x2=(RIGHT) y1=(y(*level)) y2=(y(*level)) {}
                    text x=(LEFT - 8.0) y=(y(*level) + 4.0) text-anchor="end" { (figure(*level, &baseline.unit)) }
                }
                @if entries.iter().any(|entry| entry.metric.is_none()) {
                    text x=(LEFT - 8.0) y=(GUTTER + 4.0) text-anchor="end" { "no metric" }
                }
                @for iter in (0..=count).step_by(count.div_ceil(20) as usize) {
                    text x=(x(iter)) y=(HEIGHT - 10.0) text-anchor="middle" { @if iter == 0 { "start" } @else { (iter) } }
                }
                path.best d={ "M" (x(0)) " " (y(baseline.metric)) (steps) "H" (x(count)) } {}
                circle.start cx=(x(0)) cy=(y(baseline.metric)) r="5" { title { "baseline: " (figure(baseline.metric, &baseline.unit)) } }
                @for entry in entries {
                    circle.(entry.verdict.name()) cx=(x(entry.iter)) cy=(entry.metric.map_or(GUTTER, y)) r=(if count > 80 { 3 } else { 5 }) {
                        title { (entry.iter) ", " (entry.verdict.name()) ": " (entry.hypothesis) }
                    }
                }
            }
            figcaption {
                @for verdict in Verdict::ALL {
                    span.verdict.(verdict.name()) { (verdict.name()) " " (entries.iter().filter(|entry| entry.verdict == verdict).count()) }
                }
                span.quiet { "The line is the best so far." }
            }
        }
    }
}

/// At least two round numbers, from below the one to above the other.
fn ticks(low: f64, high: f64) -> Vec<f64> {
    // Labels have four digits that matter.
    let least = (low.abs().max(high.abs()) / 200.0).max(1e-300);
    let (low, high) = match high - low {
        _ if low == 0.0 && high == 0.0 => (0.0, 1.0),
        span if span < least => (low - least, high + least),
        _ => (low, high),
    };
    let magnitude = 10_f64.powf(((high - low) / 5.0).log10().floor());
    let step = [1.0, 2.0, 5.0]
        .map(|times| times * magnitude)
        .into_iter()
        .find(|step| (high - low) / step <= 6.0)
        .unwrap_or(10.0 * magnitude);
    ((low / step).floor() as i64..=(high / step).ceil() as i64).map(|count| count as f64 * step).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_axis_holds_any_range() {
        assert_eq!(ticks(38.0, 100.0), [20.0, 40.0, 60.0, 80.0, 100.0]);
        for (low, high) in
            [(0.0, 0.0), (5.0, 5.0), (-3.0, -3.0), (-9e299, 9e299), (1e-320, 2e-320), (1e15, 1e15 + 1.0)]
        {
            let levels = ticks(low, high);
            assert!(
                (2..10).contains(&levels.len()) && levels[0] <= low && high <= levels[levels.len() - 1],
                "{low} {high}: {levels:?}"
            );
        }
    }
}
