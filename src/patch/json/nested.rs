//! Edits at a place that lies inside arrays.

use super::{Json, Node, syntax_tree};
use crate::model::Problem;
use jsonc_parser::common::Ranged;
use serde_json::Value;
use std::ops::Range;

impl Json {
    /// The range of the value at `path`, and of what holds it. Under an array, a step is an index.
    fn ranges(&self, path: &[&str]) -> Result<Option<[Range<usize>; 2]>, Problem> {
        let root = Node::Object(syntax_tree(&self.text)?);
        let found = path.iter().try_fold((&root, &root), |(_, node), step| {
            let child = match node {
                Node::Object(object) => &object.get(step)?.value,
                Node::Array(array) => array.elements.get(step.parse::<usize>().ok()?)?,
                _ => return None,
            };
            Some((node, child))
        });
        Ok(found.map(|(holder, node)| [holder, node].map(|node| node.start()..node.end())))
    }

    /// Takes an item out of its array. After `push` added it, this gives the text back.
    pub fn remove_item(&self, array: &[&str], index: usize) -> Result<Self, Problem> {
        match self.ranges(&[array, &[&index.to_string()]].concat())? {
            Some([array, item]) => self.cut(array, item),
            None => Ok(self.clone()),
        }
    }

    pub fn replace_string(&self, path: &[&str], text: &str) -> Result<Self, Problem> {
        match self.ranges(path)? {
            Some([_, old]) => self.edited(vec![(old, Value::from(text).to_string())]),
            None => Ok(self.clone()),
        }
    }

    /// The line of each item of the array under these keys.
    pub fn item_lines(&self, keys: &[&str]) -> Vec<usize> {
        let (Ok(root), Some((key, parents))) = (syntax_tree(&self.text), keys.split_last()) else {
            return Vec::new();
        };
        let array = super::object_at(&root, parents).and_then(|object| object.get_array(key));
        let items = array.into_iter().flat_map(|array| &array.elements);
        items
            .map(|item| super::line_at(&self.text, item.start()))
            .collect()
    }

    pub fn line_at_path(&self, path: &[&str]) -> usize {
        let found = self.ranges(path).ok().flatten();
        found.map_or(1, |[_, node]| super::line_at(&self.text, node.start))
    }
}
