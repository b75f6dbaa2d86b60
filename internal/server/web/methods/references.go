package methods

// reference is a paper, with the short form by which the text cites it.
type reference struct{ short, full string }

var (
	ablin2018         = reference{"Ablin, Cardoso and Gramfort 2018", "Ablin P, Cardoso J-F, Gramfort A (2018). Faster independent component analysis by preconditioning with Hessian approximations. IEEE Transactions on Signal Processing 66(15), 4040–4049."}
	akaike1974        = reference{"Akaike 1974", "Akaike H (1974). A new look at the statistical model identification. IEEE Transactions on Automatic Control 19(6), 716–723."}
	allassonniere2012 = reference{"Allassonnière and Younes 2012", "Allassonnière S, Younes L (2012). A stochastic algorithm for probabilistic independent component analysis. Annals of Applied Statistics 6(1), 125–160."}
	bell1995          = reference{"Bell and Sejnowski 1995", "Bell AJ, Sejnowski TJ (1995). An information-maximization approach to blind separation and blind deconvolution. Neural Computation 7(6), 1129–1159."}
	belouchrani1997   = reference{"Belouchrani et al. 1997", "Belouchrani A, Abed-Meraim K, Cardoso J-F, Moulines E (1997). A blind source separation technique using second-order statistics. IEEE Transactions on Signal Processing 45(2), 434–444."}
	boutsidis2008     = reference{"Boutsidis and Gallopoulos 2008", "Boutsidis C, Gallopoulos E (2008). SVD based initialization: a head start for nonnegative matrix factorization. Pattern Recognition 41(4), 1350–1362."}
	brunet2004        = reference{"Brunet et al. 2004", "Brunet J-P, Tamayo P, Golub TR, Mesirov JP (2004). Metagenes and molecular pattern discovery using matrix factorization. PNAS 101(12), 4164–4169."}
	calhoun2001       = reference{"Calhoun et al. 2001", "Calhoun VD, Adali T, Pearlson GD, Pekar JJ (2001). A method for making group inferences from functional MRI data using independent component analysis. Human Brain Mapping 14(3), 140–151."}
	cardoso1993       = reference{"Cardoso and Souloumiac 1993", "Cardoso J-F, Souloumiac A (1993). Blind beamforming for non-Gaussian signals. IEE Proceedings F 140(6), 362–370."}
	cavanaugh1999     = reference{"Cavanaugh 1999", "Cavanaugh JE (1999). A large-sample model selection criterion based on Kullback's symmetric divergence. Statistics & Probability Letters 42(4), 333–343."}
	cemgil2009        = reference{"Cemgil 2009", "Cemgil AT (2009). Bayesian inference for nonnegative matrix factorisation models. Computational Intelligence and Neuroscience 2009, 785152."}
	cichocki2009      = reference{"Cichocki and Phan 2009", "Cichocki A, Phan A-H (2009). Fast local algorithms for large scale nonnegative matrix and tensor factorizations. IEICE Transactions on Fundamentals E92-A(3), 708–721."}
	gelman1992        = reference{"Gelman and Rubin 1992", "Gelman A, Rubin DB (1992). Inference from iterative simulation using multiple sequences. Statistical Science 7(4), 457–472."}
	himberg2004       = reference{"Himberg, Hyvärinen and Esposito 2004", "Himberg J, Hyvärinen A, Esposito F (2004). Validating the independent components of neuroimaging time series via clustering and visualization. NeuroImage 22(3), 1214–1222."}
	hotelling1933     = reference{"Hotelling 1933", "Hotelling H (1933). Analysis of a complex of statistical variables into principal components. Journal of Educational Psychology 24(6), 417–441."}
	hyvarinen1999     = reference{"Hyvärinen 1999a", "Hyvärinen A (1999a). Fast and robust fixed-point algorithms for independent component analysis. IEEE Transactions on Neural Networks 10(3), 626–634."}
	hyvarinen1999b    = reference{"Hyvärinen 1999b", "Hyvärinen A (1999b). Gaussian moments for noisy independent component analysis. IEEE Signal Processing Letters 6(6), 145–147."}
	hyvarinen2005     = reference{"Hyvärinen 2005", "Hyvärinen A (2005). Estimation of non-normalized statistical models by score matching. Journal of Machine Learning Research 6, 695–709."}
	kessy2018         = reference{"Kessy, Lewin and Strimmer 2018", "Kessy A, Lewin A, Strimmer K (2018). Optimal whitening and decorrelation. The American Statistician 72(4), 309–314."}
	knowles2011       = reference{"Knowles and Ghahramani 2011", "Knowles D, Ghahramani Z (2011). Nonparametric Bayesian sparse factor models with application to gene expression modeling. Annals of Applied Statistics 5(2B), 1534–1552."}
	lee1999           = reference{"Lee, Girolami and Sejnowski 1999", "Lee T-W, Girolami M, Sejnowski TJ (1999). Independent component analysis using an extended infomax algorithm for mixed subgaussian and supergaussian sources. Neural Computation 11(2), 417–441."}
	leeSeung1999      = reference{"Lee and Seung 1999", "Lee DD, Seung HS (1999). Learning the parts of objects by non-negative matrix factorization. Nature 401, 788–791."}
	li2007            = reference{"Li, Adalı and Calhoun 2007", "Li Y-O, Adalı T, Calhoun VD (2007). Estimating the number of independent components for functional magnetic resonance imaging data. Human Brain Mapping 28(11), 1251–1266."}
	mairal2010        = reference{"Mairal et al. 2010", "Mairal J, Bach F, Ponce J, Sapiro G (2010). Online learning for matrix factorization and sparse coding. Journal of Machine Learning Research 11, 19–60."}
	marchenko1967     = reference{"Marchenko and Pastur 1967", "Marchenko VA, Pastur LA (1967). Distribution of eigenvalues for some sets of random matrices. Mathematics of the USSR-Sbornik 1(4), 457–483."}
	minka2000         = reference{"Minka 2000", "Minka TP (2000). Automatic choice of dimensionality for PCA. Advances in Neural Information Processing Systems 13, 598–604."}
	nickerson2017     = reference{"Nickerson et al. 2017", "Nickerson LD, Smith SM, Öngür D, Beckmann CF (2017). Using dual regression to investigate network shape and amplitude in functional connectivity analyses. Frontiers in Neuroscience 11, 115."}
	plumbley2005      = reference{"Plumbley 2005", "Plumbley MD (2005). Geometrical methods for non-negative ICA: manifolds, Lie groups and toral subalgebras. Neurocomputing 67, 161–197."}
	tipping1999       = reference{"Tipping and Bishop 1999", "Tipping ME, Bishop CM (1999). Probabilistic principal component analysis. Journal of the Royal Statistical Society B 61(3), 611–622."}
	tong1991          = reference{"Tong et al. 1991", "Tong L, Liu R, Soon VC, Huang Y-F (1991). Indeterminacy and identifiability of blind identification. IEEE Transactions on Circuits and Systems 38(5), 499–509."}
	wax1985           = reference{"Wax and Kailath 1985", "Wax M, Kailath T (1985). Detection of signals by information theoretic criteria. IEEE Transactions on Acoustics, Speech, and Signal Processing 33(2), 387–392."}
	yang2008          = reference{"Yang et al. 2008", "Yang Z, LaConte S, Weng X, Hu X (2008). Ranking and averaging independent component analysis by reproducibility (RAICAR). Human Brain Mapping 29(6), 711–725."}
)
