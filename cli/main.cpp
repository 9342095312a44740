#include <cstdio>
#include <new>

#include "commands.hpp"
#include "interrupt.hpp"

namespace {

constexpr int failed_status = 1;
constexpr int usage_status = 2;

int fail(const char* message, int status) {
  std::fprintf(stderr, "kernfit: %s\n", message);
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace kernfit::cli;
  try {
    handle_interrupts();
    return run_command({devices_command(), train_command(), tune_command(), predict_command(), fit_command(),
                        compare_command(), merge_command(), grid_command(), matmul_command(), dot_command()},
                       argc, argv);
  } catch (const kernfit::OptionError& error) {
    return fail(error.what(), usage_status);
  } catch (const std::bad_alloc&) {
    return fail("out of memory. Try fewer rows or columns, or a smaller net.", failed_status);
  } catch (const std::exception& error) {
    return fail(error.what(), failed_status);
  }
}
