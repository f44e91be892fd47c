//! The attributes of `cordon-sdk`, which documents them.

use proc_macro::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Error, Expr, ExprLit, FnArg, Item, ItemFn, Lit, LitBool, LitStr, parse_macro_input};

const HINTS: [(&str, &str); 4] = [
    ("read_only", "readOnlyHint"),
    ("destructive", "destructiveHint"),
    ("idempotent", "idempotentHint"),
    ("open_world", "openWorldHint"),
];

#[proc_macro_attribute]
pub fn arguments(_: TokenStream, item: TokenStream) -> TokenStream {
    let item = parse_macro_input!(item as Item);
    quote! {
        #[derive(::cordon_sdk::serde::Deserialize, ::cordon_sdk::schemars::JsonSchema)]
        #[serde(crate = "::cordon_sdk::serde", deny_unknown_fields)]
        #[schemars(crate = "::cordon_sdk::schemars")]
        #item
    }
    .into()
}

#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    let function = parse_macro_input!(item as ItemFn);
    let (visibility, ident) = (&function.vis, &function.sig.ident);
    let mut name = ident.unraw().to_string();
    let mut hints = Vec::new();
    let option = syn::meta::parser(|option| {
        if option.path.is_ident("name") {
            name = option.value()?.parse::<LitStr>()?.value();
            return Ok(());
        }
        if option.path.is_ident("title") {
            hints.push(format!("\"title\":{}", json_string(&option.value()?.parse::<LitStr>()?.value())));
            return Ok(());
        }
        let known = HINTS.iter().find(|(own, _)| option.path.is_ident(own));
        let (_, hint) = known.ok_or_else(|| {
            option.error("expected name, title, read_only, destructive, idempotent or open_world")
        })?;
        let holds = !option.input.peek(syn::Token![=]) || option.value()?.parse::<LitBool>()?.value;
        hints.push(format!("\"{hint}\":{holds}"));
        Ok(())
    });
    parse_macro_input!(options with option);
    let hints = format!("{{{}}}", hints.join(","));

    let refuse = |why: &str| Error::new_spanned(&function.sig, why).into_compile_error().into();
    let description = description(&function);
    if description.is_empty() {
        return refuse("a tool needs a doc comment, which tells a model when to use it");
    }
    if function.sig.asyncness.is_some() {
        return refuse("a tool is not async: the SDK's functions block, and calls run side by side");
    }
    let (arguments, run) = match Vec::from_iter(&function.sig.inputs)[..] {
        [] => (quote!(::cordon_sdk::__private::NoArguments), quote!(|_| #ident())),
        [FnArg::Typed(syn::PatType { ty, .. })] => (quote!(#ty), quote!(#ident)),
        _ => return refuse("a tool takes one argument: a struct marked #[arguments]"),
    };
    // A type may share the function's name, so `use` and `export!` find both by it.
    quote! {
        #function

        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        #visibility struct #ident {}

        impl #ident {
            #[doc(hidden)]
            pub const TOOL: ::cordon_sdk::__private::Tool = ::cordon_sdk::__private::Tool {
                name: #name,
                description: #description,
                hints: #hints,
                schema: ::cordon_sdk::__private::schema::<#arguments>,
                call: |json| ::cordon_sdk::__private::invoke::<#arguments, _>(json, #run),
            };
        }
    }
    .into()
}

fn json_string(text: &str) -> String {
    let escaped = |c: char| match c {
        '"' | '\\' | '\0'..='\x1f' => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}

fn description(function: &ItemFn) -> String {
    let docs = function.attrs.iter().filter(|attribute| attribute.path().is_ident("doc"));
    let lines = docs.filter_map(|attribute| match &attribute.meta.require_name_value().ok()?.value {
        Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) => Some(line.value()),
        _ => None,
    });
    lines
        .map(|line| format!("{}\n", line.strip_prefix(' ').unwrap_or(&line)))
        .collect::<String>()
        .trim()
        .into()
}
