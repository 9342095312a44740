// Ctrl-C.
#pragma once

namespace kernfit::cli {

constexpr int interrupted_status = 130;

// From here on, Ctrl-C ends the program with `interrupted_status`.
void handle_interrupts();
// From here on, Ctrl-C is only noted, for work that has something to save. A second one still ends the program.
void defer_interrupts();
bool was_interrupted();

}  // namespace kernfit::cli
