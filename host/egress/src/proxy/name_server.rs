//! A container's DNS. It looks nothing up, since a look-up alone can carry data out. It gives each granted name an address
//! that stands for it, and the real look-up follows when the program connects to that address.

use std::collections::VecDeque;
use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord, TYPE};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{Proxy, Stream};

/// The stand-ins are in 11.0.0.0/8, which serves no public site. A private range won't do: a program that guards against
/// forged requests refuses a name that leads to one.
const FIRST_OCTET: u8 = 11;
const ADDRESSES: u32 = 1 << 24;

/// A program with `web` can ask for any number of names, so the oldest are forgotten.
const MAX_NAMES: usize = 4096;
const SECONDS_TO_LIVE: u32 = 60;
const MAX_QUERY: u64 = 4096;

/// The names that were asked for, each with its stand-in, the newest last.
#[derive(Default)]
pub struct Names(Mutex<VecDeque<(String, Ipv4Addr)>>);

impl Names {
    pub fn is_stand_in(address: Ipv4Addr) -> bool {
        address.octets()[0] == FIRST_OCTET
    }

    pub fn name_at(&self, address: Ipv4Addr) -> Option<String> {
        self.0.lock().iter().find(|(_, known)| *known == address).map(|(name, _)| name.clone())
    }

    /// A forgotten name's address isn't given out again soon, so a program that still has it reaches no other host.
    fn address_for(&self, name: &str) -> Ipv4Addr {
        let mut names = self.0.lock();
        if let Some((_, address)) = names.iter().find(|(known, _)| known == name) {
            return *address;
        }
        let number = names.back().map_or(0, |(_, newest)| newest.to_bits()) + 1;
        let address = Ipv4Addr::from_bits(u32::from(FIRST_OCTET) * ADDRESSES + number % ADDRESSES);
        if names.len() == MAX_NAMES {
            names.pop_front();
        }
        names.push_back((name.into(), address));
        address
    }
}

impl Proxy {
    pub(super) async fn answer_as_name_server(&self, mut client: impl Stream) -> Result<()> {
        let mut query = Vec::new();
        (&mut client).take(MAX_QUERY).read_to_end(&mut query).await?;
        client.write_all(&self.reply_to(&query)?).await?;
        Ok(client.shutdown().await?)
    }

    fn reply_to(&self, query: &[u8]) -> Result<Vec<u8>> {
        let query = Packet::parse(query)?;
        let question = query.questions.first().context("the query has no question")?;
        let mut reply = Packet::new_reply(query.id());
        reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
        reply.questions.push(question.clone());
        let name = question.qname.to_string().to_ascii_lowercase();
        let wants_ipv4 = question.qtype == QTYPE::TYPE(TYPE::A);
        let is_local = name == "localhost" || name.ends_with(".localhost");
        match self.network.gate.name(&name) {
            Err(refusal) if !is_local => {
                *reply.rcode_mut() = RCODE::NameError;
                // Programs ask for the machine's own name and for other records as a matter of course.
                if wants_ipv4 && name.contains('.') {
                    (self.network.refused)(refusal);
                }
            }
            _ if wants_ipv4 => {
                let address = if is_local { Ipv4Addr::LOCALHOST } else { self.names.address_for(&name) };
                let data = RData::A(address.into());
                reply.answers.push(ResourceRecord::new(
                    question.qname.clone(),
                    CLASS::IN,
                    SECONDS_TO_LIVE,
                    data,
                ));
            }
            _ => {}
        }
        Ok(reply.build_bytes_vec_compressed()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_keeps_its_address_and_a_forgotten_address_leads_nowhere() {
        let names = Names::default();
        let first = names.address_for("first.example");
        assert_eq!(cordon_policy::Reach::of(first.into()), Some(cordon_policy::Reach::Public));
        assert_ne!(names.address_for("second.example"), first);
        assert_eq!(names.address_for("first.example"), first);
        assert_eq!(names.name_at(first).as_deref(), Some("first.example"));
        for number in 0..MAX_NAMES {
            names.address_for(&format!("{number}.example"));
        }
        assert_eq!(names.name_at(first), None);
        assert_eq!(names.0.lock().len(), MAX_NAMES);
    }
}
