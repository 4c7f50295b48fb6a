//! What the page and its workers share.

pub mod drawer;
pub mod messages;
pub mod scope;
