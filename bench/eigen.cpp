// A chain by Eigen, whose row-major products use all of OpenMP's threads.
#include "matrices.h"

#include <Eigen/SparseCore>
#include <vector>

namespace
{

template <typename Real> struct eigen_steps {
    using matrix = Eigen::SparseMatrix<Real, Eigen::RowMajor, int32_t>;
    using vector = Eigen::Matrix<Real, Eigen::Dynamic, 1>;
    const chain *links;
    std::vector<matrix> matrices;
    vector vectors[CHAIN_VECTORS];

    static keel_status run(void *context)
    {
        auto &s = *static_cast<eigen_steps *>(context);
        for (size_t i = 0; i < s.matrices.size(); i++) {
            const chain_link &l = s.links->links[i];
            if (l.beta == 0)
                s.vectors[l.y].noalias() = s.matrices[i] * s.vectors[l.x];
            else if (l.alpha > 0)
                s.vectors[l.y].noalias() += s.matrices[i] * s.vectors[l.x];
            else
                s.vectors[l.y].noalias() -= s.matrices[i] * s.vectors[l.x];
        }
        return KEEL_OK;
    }

    keel_status time(const bench *b, keel_vector *x, keel_vector *y, result *r)
    {
        for (int i = 0; i < links->count; i++) {
            const csr &a = *links->links[i].a;
            Eigen::Map<const Eigen::SparseMatrix<double, Eigen::RowMajor, int32_t>> given(
                a.rows, a.cols, a.entries, a.start, a.col, a.value);
            matrices.emplace_back(given.template cast<Real>());
        }
        vectors[0].resize(keel_vector_size(x));
        KEEL_PASS(keel_vector_download(x, vectors[0].data()));
        KEEL_PASS(time_peer(b, "Eigen", run, this, r));
        return keel_vector_upload(y, vectors[1].data());
    }
};

} // namespace

keel_status eigen_chain(const bench *b, const chain *c, keel_vector *x, keel_vector *y, result *r)
{
    return keel_vector_precision(x) == KEEL_F32 ? eigen_steps<float>{c}.time(b, x, y, r)
                                                : eigen_steps<double>{c}.time(b, x, y, r);
}
