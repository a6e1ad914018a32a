//! The files of the payload and of packs. Each is pinned to one version, and the user may then edit or delete it.

mod admission;
mod alerts;
mod news;
mod packs;
pub mod payload;
mod review;

pub use admission::consent_needed;
pub use alerts::is_a_script;
pub use packs::Deliveries;
pub use payload::Reach;
pub use review::{hidden_unicode, shortcomings};

use super::{IfOccupied, OnEdit, Output, Producer, ProducerRole, Production, Wanted};
use crate::catalog::Entry;
use crate::model::Reviewed;
use crate::model::{Content, Finding, Pin, Pins, Provenance, Target};
use crate::project::Inputs;

/// The producer for both the payload and packs. It takes the stored pins and computes the new ones.
#[derive(Default)]
pub struct Pinned {
    pub pins: Pins,
    outputs: Vec<Output>,
    findings: Vec<Finding>,
    /// Whether the project is to have this binary's payload.
    pub is_current: bool,
    /// The names of the payload's skills that are part of the project.
    pub skills: Vec<&'static str>,
    pub messages: Vec<String>,
    pub alerts: Vec<String>,
    pub review: Vec<Reviewed>,
}

/// What a run has available for updating the pins.
pub struct Supply<'a> {
    pub reach: Reach,
    pub deliveries: &'a Deliveries,
    /// Whether the deliveries are used only to restore the pinned versions, and not to update the pins.
    pub only_restores: bool,
}

impl Pinned {
    pub fn new(
        inputs: &Inputs,
        entries: &[Entry],
        stored: &Pins,
        supply: &Supply,
    ) -> Result<Self, Finding> {
        let mut pinned = Self::default();
        pinned.pins.guide.clone_from(&stored.guide);
        pinned.add_payload(inputs, entries, stored, supply.reach)?;
        pinned.add_packs(inputs, entries, stored, supply)?;
        Ok(pinned)
    }

    fn want(&mut self, target: &Target, pin: Pin, content: Option<Content>) -> &mut Output {
        self.pins.files.insert(target.clone(), pin.clone());
        // If the user has a file at the same path, a pack's file is merged with it, but a payload file
        // is not installed.
        let if_occupied = match pin.pack() {
            Some(_) => IfOccupied::Compare,
            None => IfOccupied::Claim,
        };
        let provenance = Provenance::Pinned(pin);
        let wanted = Wanted::Pinned(content);
        self.outputs.push_mut(Output {
            if_occupied,
            ..Output::made_from(provenance, target.clone(), wanted, OnEdit::KeepAndMerge)
        })
    }
}

impl Producer for Pinned {
    fn role(&self) -> ProducerRole {
        ProducerRole::Supplies
    }

    fn makes(&self, provenance: &Provenance) -> bool {
        matches!(provenance, Provenance::Pinned(_))
    }

    fn produce(&self, _inputs: &Inputs, _entries: &[Entry]) -> Result<Production, Finding> {
        Ok(Production {
            outputs: self.outputs.clone(),
            findings: self.findings.clone(),
            ..Production::default()
        })
    }
}
