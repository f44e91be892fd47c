//! An experiment as one page, with no script and nothing to load. The templates escape all that they are given.

mod chart;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use cordon_policy::text;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::experiment::{Entry, Experiment, Progress, Verdict};
use super::harness::Direction;
use super::measure::{figure, improvement};
use crate::{files, in_words};

/// Of one diff. A generated file can make one that no browser shows in good time.
const MAX_DIFF: u64 = 200 << 10;

pub fn page(experiment: &Experiment, logs: &Path) -> Result<String> {
    let progress = experiment.progress.as_ref().with_context(|| {
        format!("{0} has measured nothing yet\n  go on with: cordon optimize resume {0}", experiment.slug)
    })?;
    let Progress { baseline, entries, .. } = progress;
    let with_unit = |value| figure(value, &baseline.unit);
    let befores = [baseline.metric].into_iter().chain(progress.kept().filter_map(|entry| entry.metric));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (text::line(&experiment.objective, 100)) }
                style { (PreEscaped(include_str!("report.css"))) }
            }
            body {
                h1 { (text::visible(&experiment.objective)) }
                p.quiet {
                    code { (experiment.branch) } " · " (baseline.name) ", where "
                    (if baseline.direction == Direction::Minimize { "lower" } else { "higher" }) " is better · started "
                    (baseline.ts.strftime("%Y-%m-%d %H:%M UTC"))
                }
                dl {
                    div { dt { "Baseline" } dd #baseline { (with_unit(baseline.metric)) } }
                    div { dt { "Best" } dd #best { (with_unit(progress.best())) } }
                    @if let Some(change) = improvement(baseline.metric, progress.best(), baseline.direction) {
                        div { dt { "Change" } dd { (change) } }
                    }
                    div { dt { "Baseline's noise" } dd { (with_unit(baseline.noise)) } }
                    div { dt { "Kept" } dd { (progress.kept().count()) " of " (entries.len()) } }
                }
                (chart::draw(progress))
                h2 { "Tries" }
                @if entries.is_empty() { p.quiet { "Nothing has been tried yet." } } @else {
                    table {
                        thead { tr { th.number { "#" } th { "Verdict" } th.number { (baseline.name) } th { "Hypothesis" } th.number { "Took" } } }
                        tbody { @for entry in entries { (row(entry)) } }
                    }
                    h2 { "Kept changes" }
                    @if progress.kept().next().is_none() { p.quiet { "None so far." } }
                }
                @for (entry, before) in progress.kept().zip(befores) {
                    details open id={ "kept-" (entry.iter) } {
                        summary {
                            b { (entry.iter) ". " (entry.hypothesis) }
                            span.quiet {
                                (with_unit(before)) " → " (with_unit(entry.metric.unwrap_or(before))) " · "
                                code { (entry.commit.iter().flat_map(|id| id.chars().take(8)).collect::<String>()) }
                            }
                        }
                        (diff(&logs.join(format!("iter-{}.diff", entry.iter))))
                    }
                }
            }
        }
    };
    Ok(page.into_string())
}

fn row(entry: &Entry) -> Markup {
    html! {
        tr {
            td.number { (entry.iter) }
            td { span.verdict.(entry.verdict.name()) { (entry.verdict.name()) } }
            td.number { (entry.metric.map_or("–".into(), |value| figure(value, &entry.unit))) }
            td.said {
                @if entry.verdict == Verdict::Keep { a href={ "#kept-" (entry.iter) } { (entry.hypothesis) } } @else { (entry.hypothesis) }
                @for tag in &entry.asi { " " code { (tag) } }
                @if let Some(reason) = &entry.reason { div.quiet { (reason) } }
            }
            td.number.quiet { (in_words(Duration::from_millis(entry.duration_ms))) }
        }
    }
}

fn diff(path: &Path) -> Markup {
    let Ok((patch, is_cut)) = files::read_start(path, MAX_DIFF) else {
        return html! { p.quiet { "Its diff is only in the commit." } };
    };
    let (mut lines, mut is_in_hunk) = (Vec::new(), false);
    for line in patch.lines() {
        if let Some(paths) = line.strip_prefix("diff --git ") {
            is_in_hunk = false;
            lines.push(("file", paths.rsplit_once(" b/").map_or(paths, |(_, path)| path)));
        } else if line.starts_with("@@ ") {
            is_in_hunk = true;
            lines.push(("hunk", line));
        } else if is_in_hunk {
            let kind = match line.chars().next() {
                Some('+') => "added",
                Some('-') => "removed",
                _ => "same",
            };
            lines.push((kind, line));
        } else if ["new ", "deleted ", "rename ", "GIT binary"].iter().any(|start| line.starts_with(start)) {
            lines.push(("hunk", line));
        }
    }
    html! {
        pre { code { @for (kind, line) in lines { span.(kind) { (text::visible(line)) "\n" } } } }
        @if is_cut { p.quiet { "The rest is in the commit." } }
    }
}
