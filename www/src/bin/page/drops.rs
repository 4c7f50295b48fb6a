//! The files that a user drops or chooses, each with its path among them.

use js_sys::{Array, Promise, Reflect};
use leptos::prelude::*;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    DataTransfer, Event, File, FileList, FileSystemDirectoryEntry, FileSystemEntry, FileSystemFileEntry,
    HtmlInputElement,
};

const MAX_FILES: usize = 200_000;

pub type Files = Vec<(String, File)>;

/// A labelled set's: that of its folder or its zip.
pub fn name_of(files: &Files) -> String {
    let named = files.len() == 1 || files[0].0.contains('/');
    files[0].0.split('/').next().filter(|_| named).unwrap_or("my-maps").into()
}

/// As a worker is sent them.
pub fn names_and_blobs(files: &Files) -> (Vec<String>, Array) {
    (files.iter().map(|file| file.0.clone()).collect(), files.iter().map(|file| &file.1).collect())
}

/// The ways to choose a labelled set. `ids` are those of the inputs for files and for a folder.
#[component]
pub fn SetInputs(ids: [&'static str; 2], take: impl Fn(Files) + Copy + 'static) -> impl IntoView {
    let take = move |event| take(chosen(&event));
    view! {
        <label class="drop">
            <input id=ids[0] type="file" multiple on:change=take />
            <strong>"Drop a labelled set, or browse"</strong>
            <span>"Maps with a labels.csv, a zip of them, or 21cmFAST's files, which carry their labels"</span>
        </label>
        <label class="button wide">"Choose a folder" {view! { <input id=ids[1] type="file" on:change=take /> }.attr("webkitdirectory", "")}</label>
    }
}

fn listed(files: Option<FileList>) -> Files {
    let with_path = |file: File| {
        let path = Reflect::get(&file, &"webkitRelativePath".into()).ok().and_then(|path| path.as_string());
        (path.filter(|path| !path.is_empty()).unwrap_or_else(|| file.name()), file)
    };
    files.iter().flat_map(|files| (0..files.length()).filter_map(|i| files.get(i))).map(with_path).collect()
}

/// Of a file input's change.
pub fn chosen(event: &Event) -> Files {
    let input: HtmlInputElement = event_target(event);
    let files = listed(input.files());
    // So that the same files can be chosen again.
    input.set_value("");
    files
}

async fn walk(mut entries: Vec<FileSystemEntry>) -> Result<Files, JsValue> {
    let mut files = Vec::new();
    while let Some(entry) = entries.pop() {
        if files.len() + entries.len() > MAX_FILES {
            return Err("it holds over 200,000 files".into());
        } else if entry.is_file() {
            let file = Promise::new(&mut |done, failed| {
                entry.unchecked_ref::<FileSystemFileEntry>().file_with_callback_and_callback(&done, &failed)
            });
            files
                .push((entry.full_path().trim_start_matches('/').into(), JsFuture::from(file).await?.unchecked_into()));
            continue;
        }
        // A reader gives a hundred at a time.
        let reader = entry.unchecked_ref::<FileSystemDirectoryEntry>().create_reader();
        loop {
            let some =
                Promise::new(&mut |done, failed| drop(reader.read_entries_with_callback_and_callback(&done, &failed)));
            let some: Array = JsFuture::from(some).await?.unchecked_into();
            if some.length() == 0 {
                break;
            }
            entries.extend(some.iter().map(JsCast::unchecked_into));
        }
    }
    Ok(files)
}

/// A drop's contents can be asked for only during its event, so that is done before the future starts.
pub fn dropped(transfer: &DataTransfer) -> impl Future<Output = Result<Files, String>> + use<> {
    let (items, plain) = (transfer.items(), listed(transfer.files()));
    let entries: Vec<FileSystemEntry> =
        (0..items.length()).filter_map(|i| items.get(i)?.webkit_get_as_entry().ok()?).collect();
    async move {
        if !entries.iter().any(FileSystemEntry::is_directory) {
            return Ok(plain);
        }
        walk(entries).await.map_err(|error| {
            format!("The folder can't be read: {}.", error.as_string().unwrap_or("the browser refused".into()))
        })
    }
}
