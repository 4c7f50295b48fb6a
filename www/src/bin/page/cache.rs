use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use futures::{FutureExt, future};

type Shared<T> = future::Shared<future::LocalBoxFuture<'static, Result<Rc<T>, String>>>;

/// Loads that every caller shares, even while they are under way. One that failed is tried again.
pub struct Cache<T>(RefCell<HashMap<String, Shared<T>>>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T: 'static> Cache<T> {
    pub fn get(&self, name: &str, load: impl Future<Output = Result<T, String>> + 'static) -> Shared<T> {
        let mut loads = self.0.borrow_mut();
        loads.retain(|_, load| !matches!(load.peek(), Some(Err(_))));
        let start = || {
            let load = async { load.await.map(Rc::new) }.boxed_local().shared();
            // It runs to its end even if its callers give up, so that its failure is seen here.
            leptos::task::spawn_local(load.clone().map(drop));
            load
        };
        loads.entry(name.into()).or_insert_with(start).clone()
    }
}
