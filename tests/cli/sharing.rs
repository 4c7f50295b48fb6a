//! Recalibrating a shipped model, and passing it on.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::Folder;

/// Answers each path with its status and body, on loopback. A length can be claimed in place of the true one.
fn serve(answers: Vec<(&'static str, u16, Vec<u8>, Option<u64>)>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let request: Vec<String> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let (_, status, body, length) = answers.iter().find(|answer| request[0].contains(answer.0)).unwrap();
            let head = format!(
                "HTTP/1.1 {status} X\r\ncontent-length: {}\r\nconnection: close\r\n\r\n",
                length.unwrap_or(body.len() as u64)
            );
            let _ = stream.write_all(&[head.as_bytes(), body].concat());
        }
    });
    address
}

#[test]
fn a_recalibration_is_the_same_model_as_a_file_in_a_link_and_on_a_host() {
    let folder = Folder::new();
    folder.write("set.zip", &std::fs::read("www/examples/shifted-labels.zip").unwrap());
    let made = folder.json("calibrate set.zip --flow maf --out mine.safetensors");
    let edge = |name: &str| made["prior"][name][1].as_f64().unwrap();
    assert!(
        made["scores"]["helped"] == true
            && (edge("zeta") - 150.0).abs() < 15.0
            && (edge("log10_tvir") - 5.9).abs() < 0.05,
        "{made}"
    );
    let result = folder.json("infer map.npy --model mine.safetensors");
    assert!(
        (result["parameters"]["log10_tvir"]["mean"].as_f64().unwrap() - 4.929).abs() < 0.15
            && result.get("tau").is_none()
    );

    let link = folder.run(0, "share mine.safetensors --site https://site.test/page/").0.trim().to_owned();
    assert!(link.starts_with("https://site.test/page/#model=m1.") && link.len() < 8000, "{}", link.len());
    assert_eq!(folder.json(&format!("infer map.npy --model {link}&seed=0")), result);
    folder.fails(1, &format!("infer map.npy --model {}", &link[..2000]), "cut short");

    let (file, hash) = (folder.read("mine.safetensors"), made["sha256"].as_str().unwrap());
    let mut newer = file.clone();
    newer[file.windows(10).position(|window| window == br#"format\":3"#).unwrap() + 9] = b'9';
    let host = serve(vec![
        ("/mine", 200, file.clone(), None),
        ("/gone", 404, Vec::new(), None),
        ("/page", 200, b"\n<!DOCTYPE html><title>Sign in</title>".into(), None),
        ("/newer", 200, newer, None),
        ("/huge", 200, file, Some(1 << 40)),
    ]);
    let hosted = folder.json(&format!("share mine.safetensors --site https://site.test/ --hosted-at {host}/mine"));
    assert_eq!(hosted["link"], format!("https://site.test/#model={host}/mine&sha256={hash}"));
    for model in [hosted["link"].as_str().unwrap(), &format!("{host}/mine")] {
        assert_eq!(folder.json(&format!("infer map.npy --model {model}")), result);
    }
    let wrong = format!("mine#sha256={}", "0".repeat(64));
    for (path, cause) in [
        (&*wrong, "has changed"),
        ("gone", "HTTP 404"),
        ("page", "a web page"),
        ("newer", "format 9"),
        ("huge", "over 256 MiB"),
    ] {
        folder.fails(1, &format!("infer map.npy --model {host}/{path}"), cause);
    }

    folder.write("result.json", result.to_string().as_bytes());
    assert_eq!(
        folder.json("share result.json --site https://site.test/")["link"],
        format!("https://site.test/{}", result["link"].as_str().unwrap())
    );
    assert!(
        folder
            .run(0, "share mine.safetensors --site https://site.test/#old")
            .0
            .starts_with("https://site.test/#model=")
    );
    folder.fails(1, "share map.npy --site https://site.test/", "not a model file");
}
