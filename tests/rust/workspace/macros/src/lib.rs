use proc_macro::TokenStream;

#[proc_macro]
pub fn count_words(words: TokenStream) -> TokenStream {
    words.into_iter().count().to_string().parse().unwrap()
}
