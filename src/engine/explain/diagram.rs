//! Labelled graphs, as a list, as Graphviz and as Mermaid.

pub(super) struct Diagram(pub Vec<Figure>);

#[derive(Default)]
pub(super) struct Figure {
    pub title: String,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

pub(super) struct Node {
    pub name: String,
    pub note: String,
    /// Drawn with a double outline.
    pub is_marked: bool,
}

pub(super) struct Edge {
    pub from: usize,
    pub to: usize,
    pub label: String,
}

impl Figure {
    /// The node with a name, which is added if it is new.
    pub fn node(&mut self, name: String) -> usize {
        self.nodes.iter().position(|node| node.name == name).unwrap_or_else(|| {
            self.nodes.push(Node { name, note: String::new(), is_marked: false });
            self.nodes.len() - 1
        })
    }

    pub fn list(&self) -> String {
        let edges = self.edges.iter().map(|Edge { from, to, label }| {
            let arrow = if label.is_empty() { "-->".into() } else { format!("--[{label}]-->") };
            format!("  {} {arrow} {}\n", self.nodes[*from].name, self.nodes[*to].name)
        });
        let notes = self
            .nodes
            .iter()
            .filter(|node| !node.note.is_empty())
            .map(|node| format!("  {}: {}\n", node.name, node.note));
        edges.chain(notes).collect()
    }
}

impl Node {
    fn label(&self, escape: impl Fn(&str) -> String, line_break: &str) -> String {
        if self.note.is_empty() {
            escape(&self.name)
        } else {
            format!("{}{line_break}{}", escape(&self.name), escape(&self.note))
        }
    }
}

impl Diagram {
    pub fn dot(&self) -> String {
        let escape = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"");
        let mut lines = vec![
            "digraph fyke {".into(),
            "  rankdir=LR;".into(),
            "  node [shape=box, style=rounded];".to_owned(),
        ];
        for (id, figure) in self.0.iter().enumerate() {
            lines.push(format!(
                "  subgraph cluster_{id} {{\n    label=\"{}\";",
                escape(&figure.title)
            ));
            for (index, node) in figure.nodes.iter().enumerate() {
                lines.push(format!(
                    "    f{id}n{index} [label=\"{}\", peripheries={}];",
                    node.label(escape, "\\n"),
                    1 + u8::from(node.is_marked)
                ));
            }
            lines.extend(figure.edges.iter().map(|edge| {
                format!(
                    "    f{id}n{} -> f{id}n{} [label=\"{}\"];",
                    edge.from,
                    edge.to,
                    escape(&edge.label)
                )
            }));
            lines.push("  }".into());
        }
        lines.join("\n") + "\n}\n"
    }

    pub fn mermaid(&self) -> String {
        let escape = |text: &str| {
            text.replace('#', "#35;")
                .replace('"', "#quot;")
                .replace('<', "#lt;")
                .replace('>', "#gt;")
        };
        let mut lines = vec!["flowchart LR".to_owned()];
        for (id, figure) in self.0.iter().enumerate() {
            lines.push(format!("  subgraph f{id} [\"{}\"]", escape(&figure.title)));
            for (index, node) in figure.nodes.iter().enumerate() {
                let (open, close) = if node.is_marked { ("(((", ")))") } else { ("(", ")") };
                lines.push(format!(
                    "    f{id}n{index}{open}\"{}\"{close}",
                    node.label(escape, "<br>")
                ));
            }
            for Edge { from, to, label } in &figure.edges {
                let label = if label.is_empty() {
                    String::new()
                } else {
                    format!("|\"{}\"|", escape(label))
                };
                lines.push(format!("    f{id}n{from} -->{label} f{id}n{to}"));
            }
            lines.push("  end".into());
        }
        lines.join("\n") + "\n"
    }
}
