//! Components that have never heard of Cordon.

use crate::support::mcp::{Mcp, text};
use crate::support::*;

fn everything() -> Value {
    json!({
        "flag": true,
        "small": [255, -128, 65535, -32768, 4294967295_u32, -2147483648_i32],
        "unsigned": "18446744073709551615",
        "signed": "-9223372036854775808",
        "single": 0.1,
        "double": 0.30000000000000004,
        "letter": "🦀",
        "text": "a\u{0}\"é\n",
        "bytes": "AP+A",
        "points": [{ "x": -1, "label": "p" }, { "x": 2, "label": null }],
        "shapes": [{ "tag": "empty" }, { "tag": "dot", "value": { "x": 0, "label": null } }, { "tag": "maybe", "value": null }],
        "colour": "dark-green",
        "access": ["read", "run"],
        "nested": { "some": { "some": 5 } },
        "outcomes": [{ "tag": "ok", "value": "fine" }, { "tag": "err", "value": "red" }],
        "bare": { "tag": "err" },
        "maybe-shape": null,
    })
}

fn with(field: &str, value: Value) -> Value {
    let mut record = everything();
    record[field] = value;
    json!({ "value": record })
}

fn connect() -> (World, Mcp) {
    let world = World::new();
    world.install(&guest("plain"), "");
    let mcp = Mcp::connect(&world);
    (world, mcp)
}

#[test]
fn every_type_round_trips() {
    let (_world, mut mcp) = connect();
    for (field, value, as_the_guest_sees_it) in [
        ("unsigned", json!("18446744073709551615"), "unsigned: 18446744073709551615,"),
        ("unsigned", json!(9007199254740991_u64), "unsigned: 9007199254740991,"),
        ("signed", json!("-9007199254740992"), "signed: -9007199254740992,"),
        ("single", json!(0.1), "single: 0.1,"),
        ("single", json!("NaN"), "single: NaN,"),
        ("double", json!("-Infinity"), "double: -inf,"),
        ("double", json!(-0.0), "double: -0.0,"),
        ("double", json!(5e-324), "double: 5e-324,"),
        ("bytes", json!("AP+A"), "bytes: [0, 255, 128],"),
        ("bytes", json!(""), "bytes: [],"),
        ("colour", json!(null), "colour: None,"),
        ("access", json!([]), "access: Access { bits: 0 },"),
        ("nested", json!(null), "nested: None,"),
        ("nested", json!({ "some": null }), "nested: Some(None),"),
        ("nested", json!({ "some": { "some": null } }), "nested: Some(Some(None)),"),
        ("nested", json!({ "some": { "some": 0 } }), "nested: Some(Some(Some(0))),"),
        ("maybe-shape", json!({ "tag": "maybe", "value": 3 }), "Some(Shape::Maybe(Some(3)))"),
    ] {
        let arguments = with(field, value);
        let result = mcp.call("plain_same", arguments.clone());
        assert_eq!(result["structuredContent"]["result"], arguments["value"], "{result}");
        assert_eq!(serde_json::from_str::<Value>(&text(&result)).unwrap(), arguments["value"]);
        assert_has(text(&mcp.call("plain_show", arguments)), as_the_guest_sees_it);
    }
    for (field, given, normal) in [
        ("unsigned", json!(u64::MAX), json!("18446744073709551615")),
        ("signed", json!("7"), json!(7)),
        ("signed", json!(7.0), json!(7)),
        ("points", json!([{ "x": 1 }]), json!([{ "x": 1, "label": null }])),
    ] {
        assert_eq!(mcp.call("plain_same", with(field, given))["structuredContent"]["result"][field], normal);
    }
}

#[test]
fn a_value_that_does_not_fit_is_named_and_the_guest_never_runs() {
    let (world, mut mcp) = connect();
    let faults = [
        ("small", json!([256, 0, 0, 0, 0, 0]), "/value/small/0"),
        ("small", json!([0]), "/value/small"),
        (
            "unsigned",
            json!("18446744073709551616"),
            "/value/unsigned: expected an integer from 0 to 18446744073709551615",
        ),
        ("unsigned", json!(-1), "/value/unsigned"),
        ("signed", json!(1e18), "/value/signed"),
        ("single", json!(1e300), "fits 32 bits"),
        ("letter", json!("ab"), "/value/letter"),
        ("bytes", json!("not base64"), "/value/bytes: expected bytes in base64"),
        ("shapes", json!([{ "tag": "dot" }]), "/value/shapes/0"),
        ("colour", json!("blue"), "/value/colour"),
        ("access", json!(["read", "read"]), "/value/access"),
        ("nested", json!(5), "/value/nested"),
        ("extra", json!(1), "extra"),
    ];
    for (field, value, place) in faults.clone() {
        let result = mcp.call("plain_same", with(field, value));
        assert_eq!(result["isError"], true, "{field}");
        assert_has(text(&result), place);
    }
    assert_eq!(world.audited("call"), vec!["invalid"; faults.len()]);
}

#[test]
fn schemas_and_descriptions_come_from_wit() {
    let (world, mut mcp) = connect();
    let tools = mcp.tools();
    let tool =
        |name: &str| tools.iter().find(|tool| tool["name"] == name).unwrap_or_else(|| panic!("no {name}"));
    assert_eq!(tool("plain_greet")["description"], "Greets someone, or everyone.");
    assert_eq!(tool("plain_greet")["inputSchema"]["required"], json!([]));
    assert_eq!(tool("plain_same")["description"], "Gives its argument back.");
    let point = &tool("plain_same")["inputSchema"]["properties"]["value"]["properties"]["points"]["items"];
    assert_eq!((&point["description"], &point["required"]), (&json!("A place on a map."), &json!(["x"])));
    assert_eq!(
        point["properties"]["x"],
        json!({ "type": "integer", "minimum": i32::MIN, "maximum": i32::MAX, "description": "Metres east." })
    );

    assert_eq!(text(&mcp.call("plain_greet", json!({}))), "Hello, everyone!");
    assert_eq!(text(&mcp.call("plain_name", json!({}))), "world");
    assert_eq!(text(&mcp.call("plain_values_name", json!({}))), "interface");
    assert_has(
        world.json("ext inspect plain")["withheld"][0]["reason"].as_str().unwrap(),
        "it passes a resource",
    );
}

#[test]
fn the_error_of_a_result_is_a_tool_error() {
    let (_world, mut mcp) = connect();
    for (tool, arguments, is_error, expected) in [
        ("plain_divide", json!({ "a": 7, "b": 2 }), false, "3"),
        ("plain_divide", json!({ "a": 7, "b": 0 }), true, "division by zero"),
        ("plain_check", json!({ "ok": true }), false, "done"),
        ("plain_check", json!({ "ok": false }), true, r#"{"tag":"maybe","value":7}"#),
    ] {
        let result = mcp.call(tool, arguments);
        assert_eq!((&result["isError"], text(&result)), (&json!(is_error), expected.into()));
    }
    assert_eq!(text(&mcp.call("plain_zeros", json!({ "length": 3_000_000 }))).len(), 4_000_000);
    for length in [3_200_000, 100_000_000] {
        assert_has(text(&mcp.call("plain_zeros", json!({ "length": length }))), "result limit of 4MiB");
    }
}

#[test]
fn functions_with_streams_or_futures_are_withheld_and_the_rest_work() {
    let world = World::new();
    let mixed = r#"(component
        (core module $m (func (export "take") (param i32)) (func (export "answer") (result i32) i32.const 42))
        (core instance $i (instantiate $m))
        (func (export "drain") (param "bytes" (stream u8)) (canon lift (core func $i "take")))
        (func (export "await") (param "later" (future u32)) (canon lift (core func $i "take")))
        (func (export "answer") (result u32) (canon lift (core func $i "answer"))))"#;
    let installed = world.json(&format!("ext install {} --yes", world.assemble("Mixed.v2", mixed)));
    assert_eq!((&installed["name"], &installed["version"]), (&json!("mixed-v2"), &Value::Null));
    assert_eq!(
        installed["withheld"],
        json!([
            { "name": "drain", "reason": "it passes a stream, which has no JSON form" },
            { "name": "await", "reason": "it passes a future, which has no JSON form" },
        ])
    );
    world.run("daemon stop").ok();
    world.tool("mixed_v2_answer", json!({})).gives("42");
}
