//! Hosts, and which kind of network an address is on.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use url::{Host, Url};

use crate::{Invalid, serde_as_text};

pub(crate) const LOOPBACK_BY_NAME: &str =
    "this machine needs a literal address and a port, as in net-private:127.0.0.1:8080";

/// The usual ports of HTTP and HTTPS.
pub(crate) const WEB_PORTS: [u16; 2] = [80, 443];

/// The kinds of network, from the least private.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reach {
    Public,
    Private,
    Loopback,
}

impl Reach {
    /// None for an address that no grant opens: link-local, metadata services, multicast and the like.
    pub fn of(address: IpAddr) -> Option<Self> {
        match address.to_canonical() {
            IpAddr::V4(address) => Self::of_v4(address),
            IpAddr::V6(address) => Self::of_v6(address),
        }
    }

    /// Whether the address is on this kind of network or a less private one.
    pub fn admits(self, address: IpAddr) -> bool {
        Self::of(address).is_some_and(|reach| reach <= self)
    }

    fn of_v4(address: Ipv4Addr) -> Option<Self> {
        match address.octets() {
            [127, ..] => Some(Self::Loopback),
            [0 | 224.., ..] | [169, 254, ..] | [192, 0, 0, _] => None,
            // Cloud metadata services that are not link-local.
            [100, 100, 100, 200] | [168, 63, 129, 16] => None,
            [10, ..] | [172, 16..=31, ..] | [192, 168, ..] | [100, 64..=127, ..] | [198, 18..=19, ..] => {
                Some(Self::Private)
            }
            _ => Some(Self::Public),
        }
    }

    fn of_v6(address: Ipv6Addr) -> Option<Self> {
        let carried = |high: u16, low: u16| {
            Self::of_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)))
                .filter(|&r| r != Self::Loopback)
        };
        match address.segments() {
            [0, 0, 0, 0, 0, 0, 0, 1] => Some(Self::Loopback),
            // NAT64 and 6to4 lead to the IPv4 address that they carry.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => carried(high, low),
            // Two metadata services, and Teredo, which carries an address too.
            [0xfd00, 0xec2, ..] | [0xfd20, 0xce, ..] | [0x2001, 0, ..] => None,
            [0xfc00..=0xfdff, ..] => Some(Self::Private),
            [0x2000..=0x3fff, ..] => Some(Self::Public),
            _ => None,
        }
    }
}

/// Where a request is going.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Destination {
    host: Host,
    pub port: u16,
    pub tls: bool,
}

impl Destination {
    /// Whether the `packages` capability covers it.
    pub(crate) fn is_registry(&self) -> bool {
        let registries = ["pypi.org", "files.pythonhosted.org", "registry.npmjs.org"];
        self.port == 443 && matches!(&self.host, Host::Domain(name) if registries.contains(&name.as_str()))
    }

    /// None unless it is an `http` or `https` URL.
    pub fn of(url: &Url) -> Option<Self> {
        let tls = match url.scheme() {
            "https" => true,
            "http" => false,
            _ => return None,
        };
        Some(Self { host: canonical(url.host()?.to_owned()), port: url.port_or_known_default()?, tls })
    }

    /// None unless `name` is a host's name, as opposed to an address.
    pub(crate) fn named(name: &str, port: u16) -> Option<Self> {
        let host = Host::parse(name).ok().filter(|host| matches!(host, Host::Domain(_)))?;
        Some(Self { host: canonical(host), port, tls: port != 80 })
    }

    /// The address, if the URL has one in place of a name.
    pub fn literal(&self) -> Option<IpAddr> {
        literal(&self.host)
    }

    fn has_usual_port(&self) -> bool {
        self.port == if self.tls { 443 } else { 80 }
    }

    /// The narrowest pattern that covers it.
    pub(crate) fn pattern(&self) -> HostPattern {
        let is_loopback = self.literal().is_some_and(|address| address.is_loopback());
        let port = (is_loopback || !self.has_usual_port()).then_some(self.port);
        HostPattern { host: self.host.clone(), subdomains: false, port }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.pattern().fmt(f)
    }
}

fn canonical(host: Host) -> Host {
    match host {
        Host::Domain(name) => Host::Domain(name.strip_suffix('.').unwrap_or(&name).into()),
        Host::Ipv6(address) => address.to_ipv4_mapped().map_or(Host::Ipv6(address), Host::Ipv4),
        other => other,
    }
}

fn literal(host: &Host) -> Option<IpAddr> {
    match host {
        Host::Domain(_) => None,
        Host::Ipv4(address) => Some((*address).into()),
        Host::Ipv6(address) => Some((*address).into()),
    }
}

/// `HOST[:PORT]` or `*.DOMAIN[:PORT]`. Without a port it covers 443 for HTTPS and 80 for HTTP.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HostPattern {
    host: Host,
    subdomains: bool,
    port: Option<u16>,
}

impl HostPattern {
    pub fn covers(&self, destination: &Destination) -> bool {
        let host_fits = match (&self.host, &destination.host) {
            (Host::Domain(domain), Host::Domain(name)) if self.subdomains => name
                .strip_suffix(domain.as_str())
                .is_some_and(|front| front.len() > 1 && front.ends_with('.')),
            (own, other) => own == other,
        };
        host_fits && self.port.map_or(destination.has_usual_port(), |port| port == destination.port)
    }

    /// The ports that it covers.
    pub(crate) fn ports(&self) -> Vec<u16> {
        self.port.map_or(WEB_PORTS.into(), |port| vec![port])
    }

    pub fn is_wildcard(&self) -> bool {
        self.subdomains
    }

    pub(crate) fn for_public(self) -> Result<Self, Invalid> {
        let pattern = self.for_private()?;
        match literal(&pattern.host).and_then(Reach::of) {
            Some(Reach::Private | Reach::Loopback) => {
                Err(Invalid(format!("that address is not public; use net-private:{pattern}")))
            }
            _ => Ok(pattern),
        }
    }

    /// Refuses what no request could ever be allowed to reach.
    pub fn for_private(self) -> Result<Self, Invalid> {
        let why = match (&self.host, literal(&self.host).map(Reach::of)) {
            (Host::Domain(name), _) if name == "localhost" || name.ends_with(".localhost") => {
                LOOPBACK_BY_NAME
            }
            (_, Some(Some(Reach::Loopback))) if self.port.is_none() => {
                "this machine needs a port, as in net-private:127.0.0.1:8080"
            }
            (_, Some(None)) => {
                "link-local, metadata, multicast and unspecified addresses are never reachable"
            }
            _ => return Ok(self),
        };
        Err(Invalid(why.into()))
    }
}

impl FromStr for HostPattern {
    type Err = Invalid;

    fn from_str(pattern: &str) -> Result<Self, Invalid> {
        let invalid = |why: &str| Invalid(why.into());
        if pattern.contains(['/', '@']) {
            return Err(invalid("write a host such as api.example.com, not a URL"));
        }
        let (host, port) = match pattern.rsplit_once(':').filter(|_| !pattern.ends_with(']')) {
            Some((host, port)) => {
                let port = port.parse().ok().filter(|&port| port != 0);
                (host, Some(port.ok_or_else(|| invalid("the port must be from 1 to 65535"))?))
            }
            None => (pattern, None),
        };
        let (name, subdomains) = host.strip_prefix("*.").map_or((host, false), |name| (name, true));
        let is_label = |label: &str| {
            !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
        };
        match Host::parse(name).map(canonical) {
            Ok(Host::Domain(name))
                if name.len() <= 253
                    && name.split('.').all(is_label)
                    && (!subdomains || name.contains('.')) =>
            {
                Ok(Self { host: Host::Domain(name), subdomains, port })
            }
            Ok(host @ (Host::Ipv4(_) | Host::Ipv6(_))) if !subdomains => Ok(Self { host, subdomains, port }),
            _ if host.contains('*') => {
                Err(invalid("a wildcard needs a domain after it, as in *.example.com"))
            }
            _ => Err(invalid("it needs a host such as api.example.com, 10.0.0.5:8080 or [fd00::5]")),
        }
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", if self.subdomains { "*." } else { "" }, self.host)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

serde_as_text!(HostPattern);

/// The hosts that a secret is bound to, since some services have several. As text they have commas between them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HostList(pub Vec<HostPattern>);

impl HostList {
    pub fn covers(&self, destination: &Destination) -> bool {
        self.0.iter().any(|host| host.covers(destination))
    }
}

impl FromStr for HostList {
    type Err = Invalid;

    fn from_str(hosts: &str) -> Result<Self, Invalid> {
        hosts.split(',').map(str::parse).collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Display for HostList {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.iter().map(HostPattern::to_string).collect::<Vec<_>>().join(","))
    }
}

serde_as_text!(HostList);

/// Whether a host's name, as a URL has it, is one of this machine's usual three.
pub fn is_loopback_name(host: &str) -> bool {
    ["localhost", "127.0.0.1", "[::1]"].iter().any(|local| host.eq_ignore_ascii_case(local))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_have_their_reach() {
        for (reach, addresses) in [
            (Some(Reach::Public), "93.184.216.34 172.32.0.1 2606:4700::1 64:ff9b::5db8:d822"),
            (Some(Reach::Private), "10.1.2.3 172.31.0.1 192.168.1.1 100.64.0.1 fd12::1 ::ffff:10.0.0.1"),
            (Some(Reach::Private), "64:ff9b::a00:1 2002:c0a8:101::"),
            (Some(Reach::Loopback), "127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1"),
            (None, "0.0.0.0 :: 169.254.169.254 ::ffff:169.254.169.254 fe80::1 fd00:ec2::254 100.100.100.200"),
            (None, "224.0.0.1 255.255.255.255 ff02::1 64:ff9b::7f00:1 64:ff9b::a9fe:a9fe ::7f00:1"),
        ] {
            for address in addresses.split(' ') {
                assert_eq!(Reach::of(address.parse().unwrap()), reach, "{address}");
            }
        }
    }

    #[test]
    fn patterns_cover_only_their_hosts() {
        for (pattern, url, covered) in [
            ("a.com", "https://A.com./x", true),
            ("a.com", "http://a.com", true),
            ("a.com", "https://a.com:8443", false),
            ("a.com", "http://a.com:443", false),
            ("a.com:8443", "https://a.com:8443", true),
            ("a.com:8443", "https://a.com", false),
            ("a.com", "https://x.a.com", false),
            ("a.com", "https://a.com@b.com", false),
            ("*.a.com", "https://x.y.a.com", true),
            ("*.a.com", "https://a.com", false),
            ("*.a.com", "https://xa.com", false),
            ("127.0.0.1:81", "http://2130706433:81", true),
            ("127.0.0.1:81", "http://[::ffff:7f00:1]:81", true),
        ] {
            let destination = Destination::of(&url.parse().unwrap()).unwrap();
            assert_eq!(
                pattern.parse::<HostPattern>().unwrap().covers(&destination),
                covered,
                "{pattern} {url}"
            );
        }
    }
}
