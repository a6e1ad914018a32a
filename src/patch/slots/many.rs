//! Filling or emptying many slots of one file in time that grows with the file.

use super::{SlotFile, Syntax, borrowed, paragraphs};
use crate::model::Problem;
use crate::model::guard::Slot;
use crate::patch::json::Json;
use crate::patch::text::splice;
use serde_json::Value;
use std::collections::HashMap;

/// A slot, and its new value or `None` to empty it.
pub type SlotEdit<'a> = (&'a Slot, Option<Value>);

/// This many new neighbours are put in one by one. What then stands between them parts the others too.
const SAMPLES: usize = 2;

/// Its name among its neighbours, and what stands before its value.
fn spelled(slot: &Slot) -> (&str, String) {
    match slot {
        Slot::Key(keys) => {
            let key = keys.last().map_or("", String::as_str);
            (key, format!("{}: ", Value::from(key)))
        }
        Slot::Item(_, name) | Slot::Paragraph(name) => (name, String::new()),
    }
}

impl SlotFile {
    /// Fills empty slots and empties others, where that is plain. Says which edits it made.
    pub fn with_many(mut self, edits: &[SlotEdit]) -> Result<(Self, Vec<bool>), Problem> {
        let (mut made, mut statements) = (vec![false; edits.len()], Vec::new());
        let (mut groups, mut order) = (HashMap::<_, Vec<usize>>::new(), Vec::new());
        for (index, (slot, value)) in edits.iter().enumerate() {
            match slot {
                _ if value.is_some() && self.get(slot).is_some() => {}
                Slot::Paragraph(name) => {
                    statements.push((name.as_str(), value.as_ref().and_then(Value::as_str)));
                    made[index] = true;
                }
                _ if self.syntax == Syntax::Json => {
                    let key = (slot.holders(), value.is_some());
                    order.extend((!groups.contains_key(&key)).then_some(key));
                    groups.entry(key).or_default().push(index);
                }
                _ => {}
            }
        }
        if !statements.is_empty() {
            self = Self::of(self.syntax, paragraphs::with_many(&self.text, &statements))?;
        }
        for key @ (holder, fills) in order {
            let group: Vec<&SlotEdit> = groups[&key].iter().map(|index| &edits[*index]).collect();
            let done = match fills {
                true => self.fill(holder, &group)?,
                false => self.empty(holder, &group)?,
            };
            done.into_iter()
                .for_each(|at| made[groups[&key][at]] = true);
        }
        Ok((self, made))
    }

    fn fill(&mut self, holder: &[String], group: &[&SlotEdit]) -> Result<Vec<usize>, Problem> {
        let (samples, rest) = group.split_at(SAMPLES.min(group.len()));
        for (slot, value) in samples {
            *self = self.with(slot, value.as_ref().unwrap_or_default())?;
        }
        let elements = match rest {
            [] => Vec::new(),
            _ => Json::parse(&self.text)?.elements(&borrowed(holder)),
        };
        let gap = elements
            .last_chunk()
            .map(|[(_, before), (_, last)]| (&self.text[before.end..last.start], last.end));
        let Some((gap, end)) = gap.filter(|(gap, _)| gap.trim() == ",") else {
            return Ok((0..samples.len()).collect());
        };
        let element = |(slot, value): &&SlotEdit| {
            format!(
                "{gap}{}{}",
                spelled(slot).1,
                value.as_ref().unwrap_or_default()
            )
        };
        let added = rest.iter().map(element).collect();
        *self = Self::of(self.syntax, splice(&self.text, vec![(end..end, added)]))?;
        Ok((0..group.len()).collect())
    }

    /// The group's last slot is left to `without`, which takes an emptied holder along.
    fn empty(&mut self, holder: &[String], group: &[&SlotEdit]) -> Result<Vec<usize>, Problem> {
        let Some((_, group @ [_, ..])) = group.split_last() else {
            return Ok(Vec::new());
        };
        let elements = Json::parse(&self.text)?.elements(&borrowed(holder));
        let mut plain = HashMap::new();
        for ((_, before), (name, range)) in elements.iter().zip(elements.iter().skip(1)) {
            let is_plain = self.text[before.end..range.start].trim() == ","
                && self.text[range.end..]
                    .trim_start()
                    .starts_with([',', ']', '}']);
            plain.insert(name.as_str(), is_plain.then_some(before.end..range.end));
        }
        let cut = |(at, (slot, _)): (usize, &&SlotEdit)| {
            Some((at, (plain.remove(spelled(slot).0)??, String::new())))
        };
        let (done, cuts) = group.iter().enumerate().filter_map(cut).unzip();
        *self = Self::of(self.syntax, splice(&self.text, cuts))?;
        Ok(done)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_edits_give_the_text_that_they_give_in_a_row() {
        let names = ["a", "b\"", "c", "d", "e"];
        let keys = names.map(|name| (Slot::key(&["p", "x", name]), Value::from("deny")));
        let items = names.map(|name| (Slot::item(&["list"], name), Value::from(name)));
        let statements =
            names.map(|name| (Slot::Paragraph(name.into()), Value::from("[[rule]]\na = 1")));
        let in_json = [keys, items].concat();
        for (extension, text, slots) in [
            ("json", "{}\n", &in_json[..]),
            (
                "json",
                "{\"list\": [\"own\",], \"p\": {\"x\": {\"own\": 1}}}",
                &in_json,
            ),
            (
                "json",
                "{\n\t\"list\": [\n\t\t\"own\" // why\n\t]\n}\n",
                &in_json,
            ),
            ("toml", "# Mine.\n", &statements),
        ] {
            let mut file = SlotFile::parse(Some(extension), text.into()).unwrap();
            for fills in [true, false] {
                let edits: Vec<SlotEdit> = slots
                    .iter()
                    .map(|(slot, value)| (slot, fills.then(|| value.clone())))
                    .collect();
                let one = |file: SlotFile, (slot, value): &SlotEdit| match value {
                    Some(value) => file.with(slot, value).unwrap(),
                    None => file.without(slot, 0).unwrap(),
                };
                let (most, made) = file.clone().with_many(&edits).unwrap();
                assert!(made.iter().filter(|made| **made).count() > edits.len() / 2);
                let rest = edits
                    .iter()
                    .zip(made)
                    .filter(|(_, made)| !made)
                    .map(|(edit, _)| edit);
                file = edits.iter().fold(file, one);
                assert_eq!(rest.fold(most, one).text, file.text);
            }
        }
    }
}
