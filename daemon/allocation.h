#pragma once

namespace mcphub {

/// Sets up how the daemon gets memory. To be called first, on the thread that will run the event loop.
void tune_allocation();

}  // namespace mcphub
