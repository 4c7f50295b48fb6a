//! A text table as people save it: any common separator, a title above, blank rows and comments.

use csv::StringRecord;

pub(super) struct Table {
    pub header: Vec<String>,
    /// Each with the number of its line.
    pub rows: Vec<(u64, Vec<String>)>,
    pub separator: u8,
}

/// A title in lower case, with only its letters and digits: `$\Omega_m$` becomes `omegam`.
pub(super) fn simplified(title: &str) -> String {
    title
        .to_lowercase()
        .replace("mathrm", "")
        .replace("\\rm", "")
        .chars()
        .filter(|letter| letter.is_alphanumeric())
        .collect()
}

impl Table {
    /// The header is the first line that `score`s highest, with whichever separator does best.
    pub fn find(text: &str, score: impl Fn(&[String]) -> usize) -> Self {
        let rows = |separator: u8| {
            let mut format = csv::ReaderBuilder::new();
            format.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
            let row = move |record: StringRecord| {
                let fields = record.iter().filter(|field| separator != b' ' || !field.is_empty());
                (record.position().map_or(0, csv::Position::line), fields.map(String::from).collect::<Vec<_>>())
            };
            // Text can fail only by its encoding, and this is a `str`.
            format.from_reader(text.as_bytes()).into_records().flatten().map(row)
        };
        // numpy.savetxt puts a # before the header.
        let uncommented = |separator: u8, fields: Vec<String>| -> Vec<String> {
            let bare = fields.iter().map(|field| field.trim_start_matches(['#', ' ']).to_owned());
            bare.filter(|field| separator != b' ' || !field.is_empty()).collect()
        };
        let mut best = (0, b',', 0, Vec::new());
        for separator in *b",;\t| " {
            for (index, (_, fields)) in rows(separator).take(1000).enumerate() {
                let header = uncommented(separator, fields);
                let points = score(&header);
                if points > best.0 {
                    best = (points, separator, index, header);
                }
            }
        }
        let (_, separator, index, header) = best;
        let has_values =
            |(_, fields): &(u64, Vec<String>)| !fields.iter().all(String::is_empty) && !fields[0].starts_with('#');
        Self { header, rows: rows(separator).skip(index + 1).filter(has_values).collect(), separator }
    }

    /// Whether numbers in these columns have decimal commas, as a spreadsheet writes them in much of the world. One
    /// such as 50,000 could have a separator of thousands, so at least one must be unlike that.
    pub fn has_decimal_commas(&self, columns: &[usize]) -> bool {
        let cells = || self.rows.iter().flat_map(|(_, fields)| columns.iter().filter_map(|&column| fields.get(column)));
        let telling = |cell: &String| cell.split_once(',').is_some_and(|(whole, rest)| whole == "0" || rest.len() != 3);
        self.separator != b',' && !cells().any(|cell| cell.contains('.')) && cells().any(telling)
    }
}
