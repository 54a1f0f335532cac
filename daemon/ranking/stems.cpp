#include "daemon/ranking/stems.h"

#include <sqlite3.h>
#include <array>
#include <cctype>
#include <set>
#include <stdexcept>

namespace mcphub::ranking {
namespace {

/// SQLite's Porter stemmer, which only a connection gives out.
class Porter {
 public:
  Porter() {
    fts5_api* api = nullptr;
    sqlite3_stmt* statement = nullptr;
    sqlite3_open(":memory:", &database_);
    sqlite3_prepare_v2(database_, "SELECT fts5(?1)", -1, &statement, nullptr);
    sqlite3_bind_pointer(statement, 1, static_cast<void*>(&api), "fts5_api_ptr", nullptr);
    sqlite3_step(statement);
    sqlite3_finalize(statement);
    void* context = nullptr;
    std::array words{"unicode61", "remove_diacritics", "2"};
    if (api == nullptr || api->xFindTokenizer(api, "porter", &context, &methods_) != SQLITE_OK ||
        methods_.xCreate(context, words.data(), words.size(), &tokenizer_) != SQLITE_OK)
      throw std::runtime_error("SQLite has no FTS5");
  }
  Porter(const Porter&) = delete;
  Porter& operator=(const Porter&) = delete;
  ~Porter() {
    methods_.xDelete(tokenizer_);
    sqlite3_close(database_);
  }

  std::vector<std::string> stems(const std::string& text) const {
    std::vector<std::string> found;
    methods_.xTokenize(tokenizer_, &found, FTS5_TOKENIZE_DOCUMENT, text.c_str(), static_cast<int>(text.size()),
                       [](void* into, int, const char* stem, int size, int, int) {
                         static_cast<std::vector<std::string>*>(into)->emplace_back(stem, size);
                         return SQLITE_OK;
                       });
    return found;
  }

 private:
  sqlite3* database_ = nullptr;
  fts5_tokenizer methods_{};
  Fts5Tokenizer* tokenizer_ = nullptr;
};

}  // namespace

std::vector<std::string> stems_of(std::string_view text) {
  thread_local const Porter porter;
  std::string spaced;
  unsigned char last = ' ';
  for (const unsigned char c : text) {
    // Chinese and Japanese have no spaces, so each of their characters counts as a word.
    const bool begins_ideograph = c >= 0xE3 && c <= 0xE9;
    if (begins_ideograph || (std::isupper(c) != 0 && std::islower(last) != 0) ||
        (c < 0x80 && last >= 0x80 && spaced.size() > 2 && (spaced.end()[-3] & 0xF0) == 0xE0))
      spaced += ' ';
    spaced += static_cast<char>(last = c);
  }
  return porter.stems(spaced);
}

bool is_filler(const std::string& stem) {
  static const auto fillers = [] {
    const auto stems = stems_of(
        "a about also am an and any are as at be been but by can could d did do does don for from had has have he her "
        "here him his i if in into is it its just let ll m may me might must my need not of on onto or our please re s "
        "shall she should so some t than that the their them then there these they this those to us use ve want was we "
        "were will with would you your");
    return std::set(stems.begin(), stems.end());
  }();
  return fillers.contains(stem);
}

}  // namespace mcphub::ranking
