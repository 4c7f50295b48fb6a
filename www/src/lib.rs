//! What the page and its workers share.

pub mod blob;
pub mod drawer;
pub mod examiner;
pub mod messages;
pub mod scope;
pub mod tutor;
