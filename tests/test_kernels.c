/* Compiles kernels for GPUs that need not be there. */
#include "check.h"
#include "cuda/compiler.h"

extern const char camera_source[], pose_source[];

KEEL_RANGE_KERNEL(halve, (double *x;), args->x[i] /= 2;)

static void compile_every_kernel(int architecture)
{
    static const keel__shape tiles[] = {{2, 2, {9, 3}, 1}, {3, 2, {4, 4}, -1, 1, 1, 1, 1}},
                             others[] = {{1, .width = {1}}, {5, .f32 = 1, .f32_x = 1, .exact = 1}};
    int compiled = 0;
    for (const keel__source *s = keel__sources; s->name; s++) {
        if (!strstr(s->name, ".c")) continue;
        bool tiled = strstr(s->name, "/tile_"), modelled = strstr(s->text, "KEEL__MODEL"),
             shaped = strstr(s->text, "shape->");
        for (int i = 0; i < 1 + (shaped && !modelled); i++, compiled++) {
            keel__launch launch = {&(keel__kernel){.file = s->name},
                                   tiled || modelled ? &tiles[i] : &others[i]};
            if (modelled) launch.model = (keel__model_source){camera_source, "reprojection_error"};
            if (strstr(s->name, "update.c"))
                launch.model = (keel__model_source){pose_source, "move_pose"};
            if (strstr(s->name, "for_each"))
                launch.model = (keel__model_source){halve.source, "body"};
            keel__blob cubin;
            keel_status status = keel__compile_launch(&launch, architecture, 0, &cubin);
            if (status == KEEL_ERR_UNAVAILABLE) SKIP(keel_last_error());
            OK(status);
            defer(free, cubin.data);
            CHECK(cubin.size > 4 && memcmp(cubin.data, "\177ELF", 4) == 0);
        }
    }
    CHECK(compiled >= 10);
}

TEST(every_kernel_compiles_for_sm_75)
{
    compile_every_kernel(75);
}

TEST(every_kernel_compiles_for_sm_80)
{
    compile_every_kernel(80);
}

TEST(every_kernel_compiles_for_sm_90)
{
    compile_every_kernel(90);
}

TEST(every_kernel_compiles_for_sm_120)
{
    compile_every_kernel(120);
}
