// Indexes a text with the standard library's containers, and ranks its words.
#include <algorithm>
#include <cstdio>
#include <map>
#include <numeric>
#include <string>
#include <unordered_map>
#include <vector>

struct Entry {
  std::string word;
  std::vector<int> places;

  double spacing() const {
    std::vector<int> gaps(places.size());
    std::adjacent_difference(places.begin(), places.end(), gaps.begin());
    return std::accumulate(gaps.begin(), gaps.end(), 0.0) / gaps.size();
  }
};

static std::string make_word(unsigned &state) {
  state = state * 1664525 + 1013904223;
  unsigned rarity = (state >> 8) % 13;
  std::string word;
  for (unsigned code = (state >> 16) % (2u << rarity) + 26; code > 0; code /= 26)
    word += 'a' + code % 26;
  return word;
}

static std::vector<Entry> index_text(int length, unsigned state) {
  std::unordered_map<std::string, size_t> known;
  std::vector<Entry> entries;
  for (int place = 0; place < length; place++) {
    auto [found, is_new] = known.try_emplace(make_word(state), entries.size());
    if (is_new)
      entries.push_back({found->first, {}});
    entries[found->second].places.push_back(place);
  }
  return entries;
}

int main(int, char **arguments) {
  int scale = std::stoi(arguments[1]);
  std::map<size_t, double> by_length;
  for (int round = 0; round < scale; round++) {
    std::vector<Entry> entries = index_text(std::min(500 * scale, 50000), round);
    std::stable_sort(entries.begin(), entries.end(), [](const Entry &first, const Entry &second) {
      return first.places.size() > second.places.size();
    });
    for (const Entry &entry : entries)
      by_length[entry.word.size()] += entry.spacing();
  }
  for (auto [length, spacing] : by_length)
    std::printf("%zu %.0f\n", length, spacing);
}
