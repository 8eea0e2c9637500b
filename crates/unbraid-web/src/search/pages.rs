//! The pages.

use std::sync::Arc;

use axum::extract::{RawQuery, State};
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use minijinja::{Value, context};
use unbraid_intake::http::refusal;
use unbraid_search::{Error, Found, Index, Rank, Result, Search, Share};

use super::address::Address;
use super::cards::{self, Cards, Extent};
use super::{Site, status};
use crate::templates::failure;

const PAGE_HITS: usize = 20;
const PAGE_EVENTS: usize = 100;
/// So many types are offered as filters.
const MAX_TYPES: usize = 40;

type Page = fn(&Index, &Address, &Cards<'_>) -> Result<Value>;

pub(super) async fn search(State(site): State<Arc<Site>>, RawQuery(query): RawQuery) -> Response {
    show(site, query, "search.html", search_page).await
}

pub(super) async fn correlation(
    State(site): State<Arc<Site>>,
    RawQuery(query): RawQuery,
) -> Response {
    show(site, query, "correlation.html", correlation_page).await
}

pub(super) async fn event(State(site): State<Arc<Site>>, RawQuery(query): RawQuery) -> Response {
    show(site, query, "event.html", event_page).await
}

async fn show(
    site: Arc<Site>,
    query: Option<String>,
    template: &'static str,
    page: Page,
) -> Response {
    let respond = move |Site { templates, .. }: &Site,
                        index: &Index,
                        mut address: Address,
                        refreshed: Result<()>| {
        let (contents, reading) = (index.contents(), index.model().reading);
        let roles = reading.times.into_iter().map(|time| time.name).chain(reading.types).collect();
        let outcome = refreshed.and_then(|()| {
            address = address.clone().expanded(index)?;
            page(index, &address, &Cards { contents: &contents, roles })
        });
        let (code, template, content) = match outcome {
            Ok(content) => (StatusCode::OK, template, content),
            Err(error) => (status(&error), "error.html", problem(&error)),
        };
        let carried = address.carried();
        let around = context! {
            index => index.folder().canonicalize().ok().and_then(|folder| Some(folder.file_name()?.to_string_lossy().into_owned())),
            all_events => contents.events,
            query => address.text("q"),
            rank => address.text("rank").parse::<u8>().unwrap_or(0),
            totals => (),
            here => carried.to_string(),
            pairs => carried.pairs(),
        };
        match templates
            .get_template(template)
            .and_then(|page| page.render(context! { ..content, ..around }))
        {
            Ok(html) => (code, Html(html)).into_response(),
            Err(error) => refusal(StatusCode::INTERNAL_SERVER_ERROR, failure(error)),
        }
    };
    site.answer(query, respond).await
}

fn problem(error: &Error) -> Value {
    let Error::Query(it) = error else {
        return context! { message => error.to_string(), place => () };
    };
    let mut chars = it.query.chars();
    let before: String = chars.by_ref().take(it.position).collect();
    context! { message => it.message, place => (before, chars.next().unwrap_or(' '), chars.collect::<String>()) }
}

/// Where the pages before and after start.
fn paging(offset: usize, limit: usize, total: u64) -> Value {
    let end = (offset + limit).min(total as usize);
    context! {
        first => offset + 1,
        last => end,
        total,
        before => (offset > 0).then(|| offset.min(total as usize).saturating_sub(limit)),
        after => (end < total as usize).then_some(end),
    }
}

fn search_page(index: &Index, address: &Address, cards: &Cards<'_>) -> Result<Value> {
    let mut search = address.search(PAGE_HITS)?;
    search.with_overview = true;
    let Found { rank, total, terms, hits, notes, overview, .. } = index.search(&search)?;
    let count = |other: Rank| {
        let mut search: Search = search.clone().at(other);
        (search.limit, search.with_overview) = (0, false);
        if other == rank { Ok(total) } else { index.search(&search).map(|found| found.total) }
    };
    let (bars, by_type, by_set) = overview
        .map(|overview| (overview.histogram, overview.types, overview.sets))
        .unwrap_or_default();

    let filter = &search.filter;
    let facet = |name: &String, shares: &[Share], only: &[String], without: &[String]| {
        let count = shares.iter().find(|share| share.name == *name).map_or(0, |share| share.count);
        let is_on = (only.is_empty() || only.contains(name)) && !without.contains(name);
        context! { name, count, is_on, among_only => !only.is_empty() && !without.contains(name), colour => cards.colour(name) }
    };
    let is_offered = |at: usize, name: &String| {
        at < MAX_TYPES
            || filter.types.contains(name)
            || filter.without_types.contains(name)
            || by_type.iter().take(MAX_TYPES).any(|share| share.name == *name)
    };
    let types =
        cards.contents.types.iter().enumerate().filter(|(at, share)| is_offered(*at, &share.name));
    let types =
        types.map(|(_, share)| facet(&share.name, &by_type, &filter.types, &filter.without_types));
    let is_bridged = |name: &String| cards.contents.sets.iter().any(|set| set.joins.contains(name));
    let sets = cards.contents.sets.iter().filter(|set| match rank {
        Rank::Bridge => !is_bridged(&set.name),
        _ => set.joins.is_empty(),
    });
    let sets = sets.map(|set| facet(&set.name, &by_set, &filter.sets, &filter.without_sets));

    let current = address.profile()?;
    let profiles = index.profiles()?.into_iter().map(|(name, saved)| {
        context! { name, parameters => Address::of(&saved).to_string(), is_on => saved == current }
    });
    Ok(context! {
        rank => u8::from(rank),
        totals => Rank::ALL.into_iter().map(count).collect::<Result<Vec<_>>>()?,
        terms,
        notes,
        hits => hits.iter().map(|hit| cards.hit(hit)).collect::<Vec<_>>(),
        paging => paging(search.offset, search.limit, total),
        histogram => cards::histogram(&bars),
        start => filter.from,
        end => filter.to,
        is_filtered => *filter != Default::default(),
        types => types.collect::<Vec<_>>(),
        sets => sets.collect::<Vec<_>>(),
        profiles => profiles.collect::<Vec<_>>(),
        profile => Address::of(&current).to_string(),
    })
}

fn correlation_page(index: &Index, address: &Address, cards: &Cards<'_>) -> Result<Value> {
    let ((offset, limit), event) = (address.window(PAGE_EVENTS)?, address.number("event", None)?);
    let page =
        index.correlation(address.text("in"), event, address.text("q"), offset..offset + limit)?;
    let listed = |all: &[_]| all.iter().map(Cards::correlation).collect::<Vec<_>>();
    Ok(context! {
        correlation => Cards::correlation(&page.correlation),
        parts => listed(&page.parts),
        part_count => page.part_count,
        bridges => listed(&page.bridges),
        timeline => cards.timeline(&page),
        events => page.members.iter().map(|member| cards.event(member, Extent::Values)).collect::<Vec<_>>(),
        paging => paging(offset, limit, page.correlation.events.into()),
    })
}

fn event_page(index: &Index, address: &Address, cards: &Cards<'_>) -> Result<Value> {
    let page = index.event(address.number("event", None)?, address.text("q"))?;
    Ok(context! {
        event => cards.event(&page.view, Extent::All),
        raw => page.raw,
        correlations => page.correlations.iter().map(Cards::correlation).collect::<Vec<_>>(),
    })
}
