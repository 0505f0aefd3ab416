use crate::support::process::Desk;
use khepera::control::{ControllerFile, Goal, Pilot, Setup};
use khepera::daemon::api;
use khepera::files::{MAX_TEXT_BYTES, load, replace};
use khepera::sim::WorldFile;
use khepera_calibration::{Profile, stored::Stored};
use proptest::prelude::*;

#[test]
fn built_in_files_load_and_survive_being_written() {
    for (name, _) in ControllerFile::BUILT_IN {
        let file = ControllerFile::built_in(name);
        assert_eq!((file.name.as_str(), &ControllerFile::from_toml(&file.to_toml()).unwrap()), (name, &file));
    }
    for (name, _) in Profile::BUILT_IN {
        let profile = Profile::built_in(name).unwrap();
        assert_eq!(Profile::from_toml(&profile.to_toml()).unwrap(), profile);
    }
}

#[test]
fn a_saved_controller_that_is_cut_anywhere_is_refused() {
    for name in ["rcs", "cbmu-hand"] {
        let text = ControllerFile::built_in(name).to_toml();
        assert!((0..text.trim_end().len()).all(|length| ControllerFile::from_toml(&text[..length]).is_err()), "{name}");
    }
}

#[test]
fn the_largest_population_that_can_be_learned_can_be_read_back() {
    let (desk, text) = (Desk::new(), crate::support::rule_file("Auction", "") + "learning.population = 32768");
    let setup = Setup { learn: true, ..crate::support::setup(ControllerFile::from_toml(&text).unwrap(), Goal::Light) };
    let learned = Pilot::new(setup).snapshot();
    desk.write("large", learned.to_toml());
    assert!(load::<ControllerFile>(&desk.path("large")).unwrap() == learned);
}

#[test]
fn junk_of_the_largest_size_is_refused_without_taking_memory() {
    for piece in ["1,", "[", "{a=1},", "\n", "a.", " = "] {
        let junk = format!("a = [{}", piece.repeat(MAX_TEXT_BYTES as usize / piece.len()));
        let request = format!(r#"{{"command":"goal","goal":[{}1]}}"#, "1,".repeat(MAX_TEXT_BYTES as usize));
        let used = allocation_counter::measure(|| {
            assert!(ControllerFile::from_toml(&junk).unwrap_err().message.contains("more values"));
            assert!(api::parse_any_length(request.as_bytes()).is_err());
        });
        assert!(used.bytes_max < 100_000, "{piece}: {used:?}");
    }
}

#[test]
fn the_world_in_the_manual_loads() {
    let example = include_str!("../../docs/emulator.md").split("```").nth(1).unwrap().trim_start_matches("toml");
    let world = WorldFile::from_toml(example).unwrap().build();
    assert_eq!((world.polygons().len(), world.discs.len(), world.movers.len()), (3, 1, 1));
}

#[test]
fn files_saved_on_windows_are_the_same_files() {
    let (desk, text) = (Desk::new(), format!("\u{feff}{}", ControllerFile::BUILT_IN[1].1.replace('\n', "\r\n")));
    desk.write("utf8", &text);
    desk.write("utf16", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>());
    for name in ["utf8", "utf16"] {
        assert_eq!(
            load::<ControllerFile>(&desk.path(name)).unwrap(),
            ControllerFile::built_in(ControllerFile::BUILT_IN[1].0)
        );
    }
}

#[test]
fn errors_give_the_line_and_the_cure() {
    let error = |lines: &str| {
        WorldFile::from_toml(&format!("version = 1\nsize = [700, 700]\nstart = [{{ at = [99, 99] }}]\n{lines}"))
            .unwrap_err()
            .to_string()
    };
    assert!(error("boxx = []").starts_with("line 4: unknown field `boxx`, expected one of"));
    assert_eq!(
        error("[[disc]]\ncentre = [1, 1]\nradius = 5\n[[disc]]\ncentre = [1, 1]\nradius = nan"),
        "line 9: `disc.1.radius` is NaN; set it between 1 and 20000"
    );
    assert!(WorldFile::from_toml("version = 2").unwrap_err().to_string().contains("upgrade khepera"));
}

#[test]
fn replacing_a_file_keeps_its_link_and_its_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let desk = Desk::new();
    desk.write("real", "old");
    std::fs::set_permissions(desk.path("real"), std::fs::Permissions::from_mode(0o600)).unwrap();
    symlink(desk.path("real"), desk.path("link")).unwrap();
    replace(&desk.path("link"), "new").unwrap();
    assert_eq!(std::fs::read_to_string(desk.path("real")).unwrap(), "new");
    assert_eq!(desk.path("real").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

proptest! {
    #![proptest_config(crate::cases(500))]

    #[test]
    fn an_edited_controller_is_refused_with_a_line_or_round_trips(which in 1..6usize, at: prop::sample::Index, cut in 0..4usize, typed in "[-0-9#\"=,.e\n\\[\\]{}é]{0,3}") {
        let original = ControllerFile::BUILT_IN[which].1;
        let at = at.index(original.len() - cut);
        let text = format!("{}{typed}{}", &original[..at], &original[at + cut..]);
        match ControllerFile::from_toml(&text) {
            Ok(file) => prop_assert_eq!(ControllerFile::from_toml(&file.to_toml()).unwrap(), file),
            Err(error) => prop_assert!((1..=text.lines().count() + 1).contains(&error.line)),
        }
    }
}

/// The keys of all lists of numbers in a document.
fn list_number_arrays(value: &toml::Value, path: &[String]) -> Vec<Vec<String>> {
    let children: Vec<(String, &toml::Value)> = match value {
        toml::Value::Table(table) => table.iter().map(|(key, child)| (key.clone(), child)).collect(),
        toml::Value::Array(items) if items.first().is_some_and(|item| item.is_float() || item.is_integer()) => {
            return vec![path.into()];
        }
        toml::Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
        _ => Vec::new(),
    };
    children.into_iter().flat_map(|(key, child)| list_number_arrays(child, &[path, &[key]].concat())).collect()
}

fn assert_each_surplus_is_refused<T: Stored>(name: &str) {
    let text = std::fs::read_to_string(format!("{}/v2/{name}", crate::support::FIXTURES)).unwrap();
    let document = toml::Value::Table(text.parse().unwrap());
    let paths = list_number_arrays(&document, &[]);
    assert!(paths.len() >= 2, "{name}");
    for path in paths {
        let mut changed = document.clone();
        let list = path.iter().fold(&mut changed, |value, key| match key.parse::<usize>() {
            Ok(index) => &mut value[index],
            Err(_) => &mut value[key.as_str()],
        });
        let list = list.as_array_mut().unwrap();
        list.push(list[0].clone());
        let count = list.len();
        let error = T::from_toml(&toml::to_string(&changed).unwrap()).err().map(|error| error.message);
        assert!(
            error.as_ref().is_some_and(|error| error.contains(&format!("`{}` has {count} ", path.join(".")))),
            "{path:?}: {error:?}"
        );
    }
}

#[test]
fn refuses_one_number_too_many_in_any_list_by_key_and_count() {
    assert_each_surplus_is_refused::<WorldFile>("world.toml");
    assert_each_surplus_is_refused::<Profile>("khepera4.toml");
    assert_each_surplus_is_refused::<ControllerFile>("rcs.toml");
    assert_each_surplus_is_refused::<ControllerFile>("cbmu-learned.toml");
    let world = "version = 1\nsize = [700, 700]\nstart = [{ at = [50, 50] }]\nbox = [{ centre = [300, 300], size = [60,5, 400] }]";
    let error = WorldFile::from_toml(world).unwrap_err().to_string();
    assert!(error.starts_with("line 4: `box.0.size` has 3 values"), "{error}");
}
