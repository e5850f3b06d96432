#pragma once

#include <boost/intrusive/list.hpp>
#include <map>

namespace lookback::detail {

/// The base of what can be in an `intrusive_list`. It leaves its list when it is destroyed, and a list that
/// is destroyed first lets go of it.
using list_node =
    boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

template <class Node>
using intrusive_list = boost::intrusive::list<Node, boost::intrusive::constant_time_size<false>>;

/// Nodes by priority, and within one priority in order of arrival. A node may unlink itself at any time.
template <class Priority, class Node>
class priority_list {
 public:
  void push(Priority level, Node& node) { lists_[level].push_back(node); }

  // Each is null if there is no node. One list is kept even if it is empty, since most users have one
  // priority.

  Node* first() {
    while (lists_.size() > 1 && lists_.begin()->second.empty()) lists_.erase(lists_.begin());
    return lists_.empty() || lists_.begin()->second.empty() ? nullptr : &lists_.begin()->second.front();
  }

  Node* last() { return first() == nullptr ? nullptr : &last_list().back(); }

 private:
  intrusive_list<Node>& last_list() {
    while (lists_.rbegin()->second.empty()) lists_.erase(lists_.rbegin()->first);
    return lists_.rbegin()->second;
  }

  std::map<Priority, intrusive_list<Node>> lists_;
};

}  // namespace lookback::detail
