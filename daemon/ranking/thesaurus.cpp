#include "daemon/ranking/thesaurus.h"

#include <algorithm>
#include <map>
#include "common/base/text.h"
#include "daemon/ranking/stems.h"

namespace mcphub::ranking {
namespace {

/// The words of a line stand for each other. With a `>`, those before it stand for those after it.
constexpr std::string_view kinships = R"(
get fetch retrieve read obtain
show see view display tell give grab check inspect look lookup print > get read list retrieve
which what enumerate browse overview > list get
who > user
where > find search
search find query lookup locate
look hunt seek grep discover mention contain > search find
create add new make insert
start begin open file raise submit log register draft compose build setup generate spin provision > create
write save store persist
put > add write create set
jot record note keep > write save create add
update edit modify change patch alter
set fix correct amend revise tweak adjust rewrite replace rename swap mark > update edit change
delete remove erase destroy drop
rid discard trash wipe purge clear forget unlink teardown uninstall > delete remove
move relocate transfer
put > move
rename > move
copy duplicate clone fork
stop cancel abort terminate kill end halt
quit exit shut shutdown finish dismiss > close stop
start begin launch
run execute exec evaluate invoke eval
trigger perform kick > run start
restart reboot reload refresh
send post publish
tell notify ping dm say announce write > send post message
reply respond answer > reply comment
upload attach
attachment > file upload
download export
append add
merge combine land
approve accept confirm
reject decline deny dismiss
wait pause sleep until
toggle enable disable
turn switch > toggle enable
select choose pick switch
undo revert rollback restore
compare diff difference
sum add plus total
calculate compute
echo repeat
compress zip gzip archive
convert transform translate
subscribe watch follow monitor
assign delegate
login signin authenticate auth
simulate emulate mock fake pretend
test verify validate check
analyze analyse inspect examine audit insight
think reason thought reflect
plan brainstorm ponder > think reason
several many multiple batch bulk
all every entire whole full everything
latest recent newest last
previous back earlier prior
next forward
current active
me myself whoami > self user
file document
readme license changelog disk pdf > file
doc note wiki article > page document
folder directory dir
subfolder subdirectory > directory tree
tree hierarchy structure recursive nested
content text body
info information detail metadata stat
big large small > size
size dimension
wide narrow bigger smaller width height > resize size
allow permit permission access
image picture photo img
png jpg jpeg gif svg > image media
audio sound video > media
screenshot capture
picture photo image snap screen > screenshot
site website webpage web > page browser web
browser tab window
tab > page
url link address uri
go visit open load browse > navigate
open load cat > read
click press tap hit
button link > click element
type enter fill input
field box textbox > input form
key keyboard keystroke shortcut
mouse cursor pointer > hover click
dropdown menu combobox > select option
dialog popup alert modal prompt
javascript js script
snippet function code script
network request traffic xhr http
api endpoint > request
error warning exception crash fail
log console output
performance speed slow fast profile trace
memory heap leak
remember memorize recall forget know > memory knowledge
fact > observation knowledge
mobile phone > device emulate
dark light theme > color scheme
behind sync outdated stale > update
accessibility a11y
repository repo project codebase
pr > pull request
mr > merge request
issue ticket bug task story
todo > task
commit revision changeset
history log commit
comment remark note feedback discussion
review approve
label tag
release version tag
ci pipeline workflow build job
ci pass green > status check
status state health progress
user person people member account
teammate colleague coworker someone somebody author owner > user member
team group organization org workspace
message chat text
channel room conversation thread
email mail inbox
emoji reaction react
meeting event appointment calendar
schedule book > create event
time date clock
database db
table schema column
spreadsheet sheet table database
row record entry item entity
sql query
select table row count join > sql
relation relationship link connect connection associate edge
property attribute field column
paragraph section block
doc documentation manual guide reference
library package framework module dependency sdk
example sample snippet
environment env
variable var
config configuration setting
option > config setting
secret credential password token
place location address
coordinate latitude longitude geocode
route direction drive travel
far distance
near nearby around > search place
weather forecast temperature
customer client contact buyer
pay payment charge
invoice bill
money cost price amount balance
refund reimburse
order purchase
product item
k8s kubernetes kubectl cluster
pod container
deploy deployment rollout ship
scale replica
server machine instance node
metric statistic usage analytic
count number many
summary summarize overview
news article
slow slowly sluggish lag quick quickly faster bottleneck > performance
drag drop
scroll swipe
refresh reload > navigate
untick uncheck tick checkbox radio > click form
signup > form fill
style css font layout color
cookie storage
audit lighthouse seo
offline throttle > network emulate
appear disappear > wait
dump snapshot export
outline structure > snapshot tree
exist > search info
modified created age > info time
head tail line > read
grep glob wildcard regex > pattern search
overwrite > write
mkdir > create directory
ls > list directory
mv > move
rm > delete
push publish upload
fork copy
patch diff change > diff file
nest child children subpage inside under
parent > move
title heading subject name
filter where > query search
workspace > search
integration bot app
mention tag
archive trash
related relate between > relation
entity node
everything dump > graph
stored saved > read
progress long slow
step sequential
problem > think
tiny small little
two both pair
remind reminder alarm
thread reply
topic channel
unread > message
close resolve done complete
reopen > update
priority severity
sprint milestone cycle iteration
cancel unsubscribe
coupon discount promo
payout transfer
elevation altitude height
print pdf
)";

}  // namespace

const std::vector<std::string>& kindred_stems(const std::string& stem) {
  static const auto kin = [] {
    std::map<std::string, std::vector<std::string>> all{{"", {}}};
    for (const std::string& line : split(kinships, '\n')) {
      const size_t arrow = line.find('>');
      const std::vector<std::string> meant = stems_of(line.substr(arrow + 1));
      for (const std::string& said : stems_of(line.substr(0, arrow))) {
        std::vector<std::string>& known = all[said];
        for (const std::string& other : meant) {
          if (other != said && std::ranges::count(known, other) == 0) known.push_back(other);
        }
      }
    }
    return all;
  }();
  return kin.at(kin.contains(stem) ? stem : "");
}

}  // namespace mcphub::ranking
