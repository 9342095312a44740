// Ctrl-C, and other signals that end the program.
#pragma once

namespace kernfit::cli {

constexpr int interrupted_status = 130;

// From here on, Ctrl-C ends the program with `interrupted_status`. Neither it nor SIGTERM and the like leave
// a temporary file.
void handle_interrupts();
// Treats SIGTERM as Ctrl-C too, as that is how mpirun passes it on.
void handle_termination();
// From here on, Ctrl-C is only noted, for work that has something to save. A second one still ends the program.
void defer_interrupts();
bool was_interrupted();

}  // namespace kernfit::cli
