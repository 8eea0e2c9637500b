//! Channels, which copy each event to every place whose route it meets.

use super::Template;
use crate::compile::Compiler;
use crate::source::Result;
use crate::syntax::{Channel, Name};

impl Compiler<'_> {
    pub(crate) fn channel(&mut self, name: &Name, channel: &Channel) -> Result<()> {
        let mut template = Template::new(self, name);
        let mut routes: Vec<_> = channel
            .routes
            .iter()
            .map(|it| (template.name(&it.0), template.condition(it.1.as_ref())))
            .collect();
        if let Some(place) = &channel.otherwise {
            let any: Vec<_> = routes.iter().map(|it| &*it.1).collect();
            routes.push((template.name(place), format!("({}) IS NOT TRUE", any.join(" OR "))));
        }
        for (number, source) in channel.sources.iter().enumerate() {
            template.subscribe(&format!("in{number}"), source)?;
            let event = template.name(source);
            let emits: String = routes
                .iter()
                .map(|(place, condition)| format!(" EMIT {place}({event}.*) WHERE {condition}"))
                .collect();
            template.transition(
                &format!("route{number}"),
                0,
                &format!("TAKE #in{number} {event}{emits}"),
            )?;
        }
        Ok(())
    }
}
