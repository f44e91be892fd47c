//! Follows what panes print, from before a send until some minutes after. It is kept in memory alone.

mod echo;
mod follow;
mod lines;
mod stream;

pub use self::echo::Echo;
pub use self::follow::{Followers, flow};
pub use self::lines::Entry;
pub use self::stream::{Reader, Sent, Stream};
