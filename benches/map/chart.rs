//! The chart: a bar for each row, in three columns, on one scale.

use std::fmt::Write;

use crate::report::Line;

const COLUMNS: usize = 3;
const COLUMN_WIDTH: usize = 430;
const LABEL_WIDTH: usize = 215;
const BAR_WIDTH: f64 = 170.0;
const LINE_HEIGHT: usize = 17;
const TOP: usize = 70;

pub fn draw(lines: &[Line]) -> String {
    let groups: Vec<_> = lines.chunk_by(|a, b| a.group == b.group).collect();
    let share = (lines.len() + 2 * groups.len()).div_ceil(COLUMNS);
    let nanos = |line: &Line| line.figures.process.nanos_a_triple;
    let plain = nanos(&lines[0]);
    // Longer bars are cut off, so that they do not flatten the rest.
    let scale = BAR_WIDTH / (6.0 * plain);
    let (mut body, mut column, mut row, mut rows) = (String::new(), 0, 0, 0);
    for group in groups {
        if row + group.len() / 2 > share && column + 1 < COLUMNS {
            (column, row) = (column + 1, 0);
        }
        let (x, top) = (column * COLUMN_WIDTH + LABEL_WIDTH, TOP + row * LINE_HEIGHT);
        let (name, bottom) = (escape(group[0].group), top + group.len() * LINE_HEIGHT + 4);
        _ = writeln!(body, r#"<text x="{x}" y="{top}" font-weight="bold">{name}</text>"#);
        for times in [1.0, 5.0] {
            let x = x as f64 + times * plain * scale;
            _ = writeln!(body, r##"<path d="M{x:.1} {}V{bottom}" stroke="#c4c9cf"/>"##, top + 5);
        }
        for (line, y) in group.iter().zip((top + LINE_HEIGHT..).step_by(LINE_HEIGHT)) {
            let (name, width) = (escape(line.name), (nanos(line) * scale).min(BAR_WIDTH));
            let colour = if nanos(line) > 5.0 * plain { "#c8662d" } else { "#35699f" };
            _ = writeln!(
                body,
                r#"<text x="{}" y="{y}" text-anchor="end">{name}</text><rect x="{x}" y="{}" width="{width:.1}" height="11" fill="{colour}"/><text x="{:.1}" y="{y}">{:.0}</text>"#,
                x - 6,
                y - 10,
                x as f64 + width + 4.0,
                nanos(line)
            );
        }
        row += group.len() + 2;
        rows = rows.max(row);
    }
    let (width, height) = (COLUMNS * COLUMN_WIDTH, TOP + (rows - 1) * LINE_HEIGHT);
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="11" fill="#1f2328">
<rect width="{width}" height="{height}" fill="#fff"/>
<text x="16" y="24" font-size="15" font-weight="bold">Nanoseconds a triple on the command line; shorter is faster</text>
<text x="16" y="42">The grey lines mark the plain sequence on N-Quads, and five times that. Orange bars are past the second line, and are cut off at six times.</text>
{body}</svg>
"##
    )
}

fn escape(text: &str) -> String {
    quick_xml::escape::escape(text).into()
}
