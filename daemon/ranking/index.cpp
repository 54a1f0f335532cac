#include "daemon/ranking/index.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include "daemon/ranking/request.h"
#include "daemon/ranking/thesaurus.h"
#include "registry/search/words.h"

namespace mcphub::ranking {
namespace {

/// What a word counts for that only stands for the one that was said.
constexpr float kindred_weight = 0.75F;
constexpr float only_kindred_weight = 0.9F;  ///< Where no tool has the word itself.
constexpr float near_weight = 0.6F;
constexpr size_t most_near = 8;
/// What a tool gains if the request has every word of its name.
constexpr float whole_name_gain = 0.6F;
constexpr float answering_gain = 0.3F;
/// What a tool gets of a word that its server's other tools have: they tell what the server is about.
constexpr float neighbour_weight = 0.35F;

}  // namespace

/// The scores of one search. Each notion counts once for a tool, through whichever of its words fits that best.
class Index::Tally {
 public:
  Tally(const Index& index, const std::vector<uint8_t>& shown)
      : index_(index),
        shown_(shown),
        total_(static_cast<float>(std::ranges::count(shown, 1))),
        tools_(shown.size()),
        servers_(index.shelves_.size()) {}

  void count(const Notion& notion) {
    const float own = mentions_of(notion.stem);
    weigh(notion.stem, 1, rarity(own));
    const std::vector<std::string>& kindred = kindred_stems(notion.stem);
    // A rare word for a common one is no better a sign than the common one.
    for (const std::string& stem : kindred)
      weigh(stem, own == 0 ? only_kindred_weight : kindred_weight, rarity(own + mentions_of(stem)));
    if (!notion.is_guess) {
      for (const std::string_view stem : near_stems(notion.stem, own == 0 && kindred.empty()))
        weigh(stem, near_weight, rarity(own + mentions_of(stem)));
    }
    for (const uint32_t number : touched_) {
      Tool& tool = tools_[number];
      Server& server = servers_[index_.shelf_of_[number]];
      server.best = std::max(server.best, tool.best);
      tool.score += notion.weight * std::exchange(tool.best, 0);
      tool.name_share += notion.weight * std::exchange(tool.best_share, 0);
    }
    touched_.clear();
    for (Server& server : servers_) server.score += notion.weight * std::exchange(server.best, 0);
  }

  std::vector<uint32_t> best(size_t most, bool prefers_reading) {
    std::vector<uint32_t> numbers;
    for (uint32_t number = 0; number < tools_.size(); ++number) {
      Tool& tool = tools_[number];
      if (tool.score == 0) continue;
      tool.score *= 1 + whole_name_gain * std::min(tool.name_share, 1.0F);
      tool.score += neighbour_weight * servers_[index_.shelf_of_[number]].score;
      if (prefers_reading && index_.reads_[number]) tool.score *= 1 + answering_gain;
      numbers.push_back(number);
    }
    const auto end = numbers.begin() + static_cast<ptrdiff_t>(std::min(most, numbers.size()));
    std::partial_sort(numbers.begin(), end, numbers.end(), [&](uint32_t a, uint32_t b) {
      return std::pair(-tools_[a].score, a) < std::pair(-tools_[b].score, b);
    });
    return {numbers.begin(), end};
  }

 private:
  struct Tool {
    float score = 0;
    float name_share = 0;
    float best = 0;  ///< These two are for the present notion.
    float best_share = 0;
  };

  struct Server {
    float score = 0;
    float best = 0;
  };

  template <class Visit>
  void for_each_mention(std::string_view stem, Visit visit) const {
    const auto found = index_.mentions_.find(stem);
    if (found == index_.mentions_.end()) return;
    for (const Shelf::Mention& mention : found->second) {
      if (shown_[mention.tool] != 0) visit(mention.tool, mention);
    }
  }

  /// About how many tools have the word. One that only mentions it in passing counts for a part.
  float mentions_of(std::string_view stem) const {
    float sum = 0;
    for_each_mention(stem, [&](uint32_t, const Shelf::Mention& mention) { sum += std::min(1.0F, 2 * mention.weight); });
    return sum;
  }

  float rarity(float mentions) const { return std::log(1.5F + total_ / (mentions + 1 + total_ / 200)); }

  void weigh(std::string_view stem, float weight, float rarity) {
    for_each_mention(stem, [&](uint32_t number, const Shelf::Mention& mention) {
      Tool& tool = tools_[number];
      if (tool.best == 0) touched_.push_back(number);
      tool.best = std::max(tool.best, weight * rarity * mention.weight);
      tool.best_share = std::max(tool.best_share, weight * mention.name_share);
    });
  }

  /// The words that begin with this one, and if it `may_be_slip` those that it would be a slip for.
  std::vector<std::string_view> near_stems(const std::string& stem, bool may_be_slip) const {
    std::vector<std::string_view> near;
    if (stem.size() < (may_be_slip ? 4 : 5)) return near;
    const auto& all = index_.stems_;
    const std::string_view start = std::string_view(stem).substr(0, may_be_slip ? 1 : stem.size());
    for (auto at = std::ranges::lower_bound(all, start);
         at != all.end() && at->starts_with(start) && near.size() < most_near; ++at) {
      if (*at != stem && (at->starts_with(stem) || registry::is_slip_for(stem, *at)) && mentions_of(*at) > 0)
        near.push_back(*at);
    }
    return near;
  }

  const Index& index_;
  const std::vector<uint8_t>& shown_;
  float total_;
  std::vector<Tool> tools_;
  std::vector<Server> servers_;
  std::vector<uint32_t> touched_;
};

Index::Index(std::vector<std::shared_ptr<const Shelf>> shelves) : shelves_(std::move(shelves)) {
  for (const auto& shelf : shelves_) {
    for (const auto& [stem, own] : shelf->mentions) {
      std::ranges::transform(own, std::back_inserter(mentions_[stem]), [&](Shelf::Mention mention) {
        mention.tool += size_;
        return mention;
      });
    }
    size_ += shelf->size;
    shelf_of_.resize(size_, &shelf - shelves_.data());
    reads_.insert(reads_.end(), shelf->reads.begin(), shelf->reads.end());
  }
  stems_.reserve(mentions_.size());
  for (const auto& [stem, all] : mentions_) stems_.push_back(stem);
  std::ranges::sort(stems_);
}

std::vector<uint32_t> Index::search(std::string_view request, const std::vector<uint8_t>& shown, size_t most) const {
  Tally tally(*this, shown);
  for (const Notion& notion : notions_in(request)) tally.count(notion);
  return tally.best(most, is_question(request));
}

}  // namespace mcphub::ranking
