//! The figures that the page holds for scripts.

use serde_json::{Map, Value, json};

use super::instant::Cause;
use super::summary::Summary;
use super::traffic::KINDS;

fn key(name: &str) -> String {
    name.replace([' ', '-'], "_")
}

fn object<T: Into<Value>>(
    names: impl IntoIterator<Item = &'static str>,
    values: impl IntoIterator<Item = T>,
) -> Map<String, Value> {
    names.into_iter().map(key).zip(values.into_iter().map(Into::into)).collect()
}

fn list<T>(items: &[T], describe: impl Fn(&T) -> Value) -> Value {
    items.iter().map(describe).collect()
}

pub fn figures(summary: &Summary<'_>) -> Value {
    let (run, traffic, efficiency) = (summary.run, &summary.traffic, summary.efficiency.named());
    let at = |site: Option<usize>, mut fields: Value| {
        let site = site.map(|site| &run.sites[site]);
        fields["site"] = json!(site.map(|site| site.source.to_string()));
        fields["function"] = json!(site.and_then(|site| site.source.function.as_ref()));
        fields["call"] = json!(site.map(|site| &site.call));
        fields
    };
    let mut bytes = object(KINDS, traffic.matrices.clone());
    bytes.insert("ranks_per_cell".into(), traffic.ranks_per_cell.into());
    bytes.insert("file_bytes_read".into(), traffic.file_bytes_read.into());
    bytes.insert("file_bytes_written".into(), traffic.file_bytes_written.into());
    json!({
        "version": 1,
        "size": run.size,
        "complete": run.is_complete,
        "notes": summary.notes,
        "findings": list(&summary.findings, |it| {
            at(it.site, json!({"cause": it.cause, "share": it.share, "ranks": it.ranks, "text": it.text}))
        }),
        "efficiency": object(efficiency.map(|it| it.0), efficiency.map(|it| it.1)),
        "ranks": list(&summary.ranks, |it| {
            let waiting = object(Cause::ALL.map(Cause::name), it.waiting);
            json!({"rank": it.rank, "run": it.run, "computing": it.computing, "transfer": it.transfer, "waiting": waiting})
        }),
        "sites": list(&summary.sites, |it| {
            at(Some(it.site), json!({
                "calls": it.calls, "bytes": it.bytes, "ranks": it.ranks,
                "least": it.least, "mean": it.mean(), "greatest": it.greatest, "greatest_rank": it.greatest_rank,
                "total": it.total, "waiting": it.waiting, "in_later_waits": it.completing,
            }))
        }),
        "waiting": list(&summary.waiting, |it| {
            let late_rank = it.late.map(|late| late.0);
            at(Some(it.site), json!({"cause": it.cause.name(), "seconds": it.seconds, "late_rank": late_rank}))
        }),
        "traffic": bytes,
        "sizes": list(&traffic.sizes, |&([least, greatest], counts)| {
            json!({"least": least, "greatest": greatest, "counts": object(KINDS, counts)})
        }),
    })
}
