# The catalogue of data sets. docs/comparing.md describes an entry. Add entries in a file given with --configfile.
# The licence of a file from an R package is that of the package.

data:
  sources:
    gasoline:
      field: spectra
      credit: Kalivas (1997), Chemom Intell Lab Syst 37:255
      licence: GPL-2 (R package pls)
      file: gasoline.RData
      url: https://raw.githubusercontent.com/cran/pls/3b7a1cbfcf07a114676a7da9692f1f70606efb44/data/gasoline.RData
      sha256: fdfd17ff9a407d9ee04d0c966aab3e4f2e0390c39724cab99334c74b842acbdd
      family: gaussian
      response: octane
      shape: [60, 401]
    bioethanol:
      field: spectra
      credit: Liebmann, Friedl and Varmuza (2009), Anal Chim Acta 642:171
      licence: GPL (>= 3) (R package chemometrics)
      file: NIR.rda
      url: https://raw.githubusercontent.com/cran/chemometrics/5d3d7f76325ec2e0bba93cba13429cec8c1482fc/data/NIR.rda
      sha256: 889f05cce6aa63bed2a79b85f1a4d8e8abd47f0dee08517e9eefdb5a94cdf0f2
      family: gaussian
      features: NIR/xNIR
      response: NIR/yGlcEtOH/Glucose
      shape: [166, 235]
    nirsoil:
      field: spectra
      credit: Fernandez Pierna and Dardenne (2008), Chemom Intell Lab Syst 91:94
      licence: MIT (R package prospectr)
      file: NIRsoil.RData
      url: https://raw.githubusercontent.com/cran/prospectr/d04fa0dd4c48f5ccbb428171eeb7748864c8c27e/data/NIRsoil.RData
      sha256: fbd4ecf28d1e6d1ac046ad537d887e794102cb16c826ef150798623cc3012479
      family: gaussian
      features: NIRsoil/spc
      response: NIRsoil/Nt
      shape: [645, 700]
    pac:
      field: QSAR
      credit: Varmuza and Filzmoser (2009), Introduction to Multivariate Statistical Analysis in Chemometrics
      licence: GPL (>= 3) (R package chemometrics)
      file: PAC.rda
      url: https://raw.githubusercontent.com/cran/chemometrics/5d3d7f76325ec2e0bba93cba13429cec8c1482fc/data/PAC.rda
      sha256: 9f600045903945be39f63a52e0a2d71a34558af250b8d3511f5baa1d6c10cfb1
      family: gaussian
      features: PAC/X
      response: PAC/y
      shape: [209, 467]
    aquatictox:
      field: QSAR
      credit: He and Jurs (2005), J Mol Graph Model 23:503
      licence: GPL (R package QSARdata)
      file: AquaticTox.RData
      url: https://raw.githubusercontent.com/cran/QSARdata/cafc0537b59f6e36fd8e72d9bb647724944e4acd/data/AquaticTox.RData
      sha256: b0b459b223ec3c4c160ae2f6c9d965b21f57d2af48cc56d384ab81e75f61c8b8
      family: gaussian
      features: AquaticTox_moe2D
      response: AquaticTox_Outcome/Activity
      drop: [Molecule]
      distinct: true
      shape: [321, 220]
    ash:
      field: process chemistry
      credit: Varmuza and Filzmoser (2009), Introduction to Multivariate Statistical Analysis in Chemometrics
      licence: GPL (>= 3) (R package chemometrics)
      file: ash.rda
      url: https://raw.githubusercontent.com/cran/chemometrics/5d3d7f76325ec2e0bba93cba13429cec8c1482fc/data/ash.rda
      sha256: 2b21cc89c75e4647cad5b504d6936f1d5c5aa2329924edec883e07725dcdb557
      family: gaussian
      response: SOT
      shape: [99, 16]
      caveat: The features are shares of a whole, and their logarithms.
    riboflavin:
      field: gene expression
      credit: Bühlmann, Kalisch and Meier (2014), Annu Rev Stat Appl 1:255; data from DSM
      licence: GPL (R package hdi)
      file: riboflavin.RData
      url: https://raw.githubusercontent.com/cran/hdi/3eb71fb52b3c0f5213b1283d5f0317b91f6a133a/data/riboflavin.RData
      sha256: ff5c2257a46367992cfb329041ffb5fef77663761811fef8c55043c274d8d2c5
      family: gaussian
      features: riboflavin/x
      response: riboflavin/y
      shape: [71, 4088]
    eyedata:
      field: gene expression
      credit: Scheetz et al. (2006), PNAS 103:14429
      licence: GPL-2 (R package flare)
      file: eyedata.rda
      url: https://raw.githubusercontent.com/cran/flare/84c4e9f581ca3aea4670b579887a49a163fe9bfb/data/eyedata.rda
      sha256: 2b15827ead1923cc619fdf9b65dfd81b9fbd440d58f1b7d008b24bcc2fdbb2a8
      family: gaussian
      features: x
      response: y
      shape: [120, 200]
      caveat: The 200 probes were picked beforehand, probably with the help of the response, which has one outlier.
    arabidopsis:
      field: genetics
      credit: Keurentjes et al. (2006), Nat Genet 38:842
      licence: GPL-3 (R package qtl)
      file: multitrait.RData
      url: https://raw.githubusercontent.com/cran/qtl/c982f023bc45d11c51a7261307d023f0e1613bcb/data/multitrait.RData
      sha256: 87be56a77a5a146bbf6afb2648747a0b53e2fdde6d30e7ac2cde30d054aa93ae
      family: gaussian
      features: multitrait/geno/*/data
      response: multitrait/pheno/X3.Hydroxypropyl
      response_transform: log1p
      missing: fill
      shape: [158, 117]
    soy_pods:
      field: genetics
      credit: Xavier and Rainey, Purdue University
      licence: GPL-3 (R package bWGR)
      file: tpod.RData
      url: https://raw.githubusercontent.com/cran/bWGR/7fc2814d70ab788701f73353817d1a0d7922c8dd/data/tpod.RData
      sha256: 21bc02c86495608e29df7e8439ff3e85f2171a91c16ab843b150dee472123fe4
      family: gaussian
      features: gen
      response: y
      shape: [196, 376]
      caveat: The lines come from two families, and a quarter of the responses are tied.
    growth_fls:
      field: economics
      credit: Fernandez, Ley and Steel (2001), J Appl Econom 16:563
      licence: BSD-3-Clause (R package BMS)
      file: datafls.rda
      url: https://raw.githubusercontent.com/cran/BMS/d94764f7b6260a4d9fbf815b93bc89ba7f299001/data/datafls.rda
      sha256: af6968319d9b66eac4687e6087a6fe8b37d3a4548cfe0782d9eb4da32ca78ef1
      family: gaussian
      response: y
      shape: [72, 41]
    ames:
      field: economics
      credit: De Cock (2011), J Stat Educ 19(3)
      licence: MIT (R package modeldata)
      file: ames.rda
      url: https://raw.githubusercontent.com/cran/modeldata/d1a5d0117ba56627461e94d71236c42f990126c1/data/ames.rda
      sha256: bdbccf33768d6f658e40dbee3b9124efcd3af54f19ce305c658fa0619d7690ed
      family: gaussian
      response: Sale_Price
      response_transform: log
      sample: 1500
      shape: [1500, 261]
      caveat: Many levels are rare.
    uscrime:
      field: social
      credit: Ehrlich (1973), J Polit Econ 81:521; Vandaele (1978)
      licence: GPL-2 | GPL-3 (R package MASS)
      file: UScrime.rda
      url: https://raw.githubusercontent.com/cran/MASS/b6a22745b13067d5341de210612fbed15828d0a6/data/UScrime.rda
      sha256: cc6cd096bb8e8f432417ffb7193f766433fa156082afb533562f95fdd7afd3a2
      family: gaussian
      response: y
      response_transform: log
      transform: {log: [M, Ed, Po1, Po2, LF, M.F, Pop, NW, U1, U2, GDP, Ineq, Prob, Time]}
      shape: [47, 15]
    college:
      field: social
      credit: US News and World Report (1995), through StatLib; James et al. (2013)
      licence: GPL-2 (R package ISLR)
      file: College.rda
      url: https://raw.githubusercontent.com/cran/ISLR/b72e0cec2b394ac340680fe19fa0b8e7d10e07ab/data/College.rda
      sha256: 180b488f3ad3d3586688c5fa5bd6b6f1e195ba834b7c26ee5bd25bfbc7242feb
      family: gaussian
      response: Grad.Rate
      shape: [777, 17]
    pollution:
      field: environment
      credit: McDonald and Schwing (1973), Technometrics 15:463
      licence: GPL (>= 2) (R package Sleuth3)
      file: ex1217.rda
      url: https://raw.githubusercontent.com/cran/Sleuth3/d51acd84e9d592762f3c0bbd1ad1ae4cfcba0613/data/ex1217.rda
      sha256: e7e117765dd923c2912f57064b79e5ddfc5a984ea5c8dadd56fdacf08a5ed173
      family: gaussian
      response: Mortality
      drop: [CITY]
      transform: {log: [HC, NOX, SO2]}
      shape: [60, 15]
    ozone:
      field: environment
      credit: Breiman and Friedman (1985), JASA 80:580
      licence: GPL-2 (R package mlbench)
      file: Ozone.rda
      url: https://raw.githubusercontent.com/cran/mlbench/a6ad5ce6cccb46dcaa5df2a6e184aaae97077817/data/Ozone.rda
      sha256: 3d73dc149a124f9a77be465e0e6e215e4e11a0b4e4568bafaffd710d46dba9c1
      family: gaussian
      response: V4
      response_transform: log
      drop: [V2]  # the day of the month
      shape: [330, 25]
      caveat: The rows are successive days.
    diabetes_x2:
      field: clinical
      credit: Efron, Hastie, Johnstone and Tibshirani (2004), Ann Stat 32:407
      licence: GPL-2 (R package lars)
      file: diabetes.RData
      url: https://raw.githubusercontent.com/cran/lars/b2e7a9036b4a89d51a9a60c9d42b7a3855e5517c/data/diabetes.RData
      sha256: cbc930ea7a3dd14b9094c13a939f5a0942a346ec5004adfe7b550abbc3560b6c
      family: gaussian
      features: diabetes/x2
      response: diabetes/y
      shape: [442, 64]
    hitters:
      field: sport
      credit: ASA Graphics Section (1988), through StatLib; James et al. (2013)
      licence: GPL-2 (R package ISLR)
      file: Hitters.rda
      url: https://raw.githubusercontent.com/cran/ISLR/b72e0cec2b394ac340680fe19fa0b8e7d10e07ab/data/Hitters.rda
      sha256: fb6658c1063f0587caf55eba971141c6914b1c5b187ce2ab713af88f55aa62b5
      family: gaussian
      response: Salary
      response_transform: log
      shape: [263, 19]
    london_exam:
      field: social
      credit: Goldstein et al. (1993), Oxf Rev Educ 19:425
      licence: GPL (>= 2) (R package mlmRev)
      file: Exam.rda
      url: https://raw.githubusercontent.com/cran/mlmRev/c8aa7c705e1fb8ad5d009e8891ba15b3dd96130b/data/Exam.rda
      sha256: 2b373e72be15b68bafd7ba8515e408b75404a61db44a5d5b4b3474b3b11e01e9
      family: gaussian
      response: normexam
      group: school
      drop: [type, student]
      distinct: true
      shape: [4001, 9]
      caveat: The groups are 65 schools.
    brfss_bmi:
      field: social
      credit: CDC, Behavioral Risk Factor Surveillance System (2009)
      licence: MIT (R package naniar)
      file: riskfactors.rda
      url: https://raw.githubusercontent.com/cran/naniar/17a4a8b869d8e66dbf53cdc6c9726c30d65cac52/data/riskfactors.rda
      sha256: a86a0661c0378af3ea13fbbb7dcfa330795aa19893e13204dfded14cf53ef420
      family: gaussian
      response: bmi
      drop: [state, weight_lbs, height_inch]
      missing: fill
      shape: [234, 73]
      caveat: Many values are missing because the question did not apply.
    youth_weight:
      field: social
      credit: CDC, Youth Risk Behavior Surveillance System
      licence: GPL-3 (R package openintro)
      file: yrbss.rda
      url: https://raw.githubusercontent.com/cran/openintro/7593731d25102625362da30a655b9f36e7880a21/data/yrbss.rda
      sha256: 608827756430e1c903cbe67d3c5ec6535cc23a373404452ed84fd3ae9f1fc782
      family: gaussian
      response: weight
      missing: fill
      distinct: true
      shape: [12577, 45]
    abalone:
      field: ecology
      credit: Nash et al. (1994), Tasmanian Sea Fisheries report 48 (UCI)
      licence: GPL-2 (R package AppliedPredictiveModeling)
      file: abalone.RData
      url: https://raw.githubusercontent.com/cran/AppliedPredictiveModeling/5505adba3a6d245ca4e2d84ee6f9d5150747a29e/data/abalone.RData
      sha256: 71648fd9517e9466802cc89f192d653cebce07085078adc6a2279d990fc8d994
      family: gaussian
      response: Rings
      shape: [4177, 9]
      caveat: Height has two outliers.
    biomass:
      field: process chemistry
      credit: Ghugare et al. (2013), BioEnergy Res
      licence: MIT (R package modeldata)
      file: biomass.RData
      url: https://raw.githubusercontent.com/cran/modeldata/1ac77c73c768d2fb1783dfd6f1490b47165d71d1/data/biomass.RData
      sha256: 69aa57abd47904f6c682ab43c56227a3d2bb97b421ecc0190e9935310a6ef592
      family: gaussian
      response: HHV
      drop: [sample, dataset]
      shape: [536, 5]
      caveat: The features are shares of a whole.
    california_schools:
      field: social
      credit: California Department of Education; Stock and Watson (2007)
      licence: GPL-2 | GPL-3 (R package AER)
      file: CASchools.rda
      url: https://raw.githubusercontent.com/cran/AER/170d567f767705c44cf534665a35039d7cecfd00/data/CASchools.rda
      sha256: 6df7ebf7cd55f93a456b22bfaca8c817929cac8bf3c1f0a0c77989577432ce7e
      family: gaussian
      response: [read, math]
      drop: [district, school, county]
      shape: [420, 9]
    cran_check_time:
      field: software
      credit: CRAN's check results, collected by the authors of modeldata
      licence: MIT (R package modeldata)
      file: check_times.rda
      url: https://raw.githubusercontent.com/cran/modeldata/1ac77c73c768d2fb1783dfd6f1490b47165d71d1/data/check_times.rda
      sha256: 8f6cf4ddd1842ddd1f7c8be03a6b08f78cdaca094987ae6a45c28f5d0e59c765
      family: gaussian
      response: check_time
      response_transform: log
      drop: [package, status]
      shape: [13626, 22]
      caveat: The features have heavy tails.
    munich_rent:
      field: economics
      credit: Munich rent survey (1999); Fahrmeir, Kneib, Lang and Marx (2013)
      licence: GPL-2 | GPL-3 (R package gamlss.data)
      file: rent99.rda
      url: https://raw.githubusercontent.com/cran/gamlss.data/513e3815b36fa8c0a7a2cbaa9ff101a59bd19de8/data/rent99.rda
      sha256: a3514106445edbd40fdc3092e178c09b5cf097dfb782b4f016fb4bc1deb33d6d
      family: gaussian
      response: rent
      response_transform: log
      drop: [rentsqm, district]
      shape: [3082, 7]
    plasma_carotene:
      field: clinical
      credit: Nierenberg et al. (1989), Am J Epidemiol 130:511; Harrell (2002)
      licence: GPL-2 | GPL-3 (R package gamlss.data)
      file: plasma.RData
      url: https://raw.githubusercontent.com/cran/gamlss.data/513e3815b36fa8c0a7a2cbaa9ff101a59bd19de8/data/plasma.RData
      sha256: cb0d00d94ad81a0ee02d676df49d14cf00c7828ce91e130cad47ff17730d1f6f
      family: gaussian
      response: betaplasma
      response_transform: log
      drop_rows: {betaplasma: 0}
      drop: [retplasma]
      shape: [314, 14]
      caveat: The feature alcohol has one outlier.
    wage:
      field: economics
      credit: US Current Population Survey; James et al. (2021)
      licence: GPL-2 (R package ISLR2)
      file: Wage.rda
      url: https://raw.githubusercontent.com/cran/ISLR2/0cee84852568b58379cd37bd2b7235ee1f64ffea/data/Wage.rda
      sha256: d6a718db545bf3d6b2f217c9727650008a6ac6cc64fa8d609caf7093c185e6f0
      family: gaussian
      response: logwage
      drop: [wage]
      distinct: true
      shape: [2997, 16]
    beer:
      field: spectra
      credit: Nørgaard et al. (2000), Appl Spectrosc 54:413
      licence: GPL-3 (R package OHPL)
      file: beer.rda
      url: https://raw.githubusercontent.com/cran/OHPL/76a14287380c412759758be628b4b46fe718a42b/data/beer.rda
      sha256: c4a9f86fdb375eaad673db7cb0d02a538c688c0be07fad9534ab28a7d3905856
      family: gaussian
      parts: [train, test]
      features: beer/x{part}
      response: beer/y{part}
      shape: [60, 576]
    nci60_keratin:
      field: gene expression
      credit: NCI CellMiner; Alfons, Croux and Gelper (2013), Ann Appl Stat 7:226
      licence: GPL (>= 2) (R package robustHD)
      file: nci60.RData
      url: https://raw.githubusercontent.com/cran/robustHD/4ff3b95281b44c82c8fc456209456f400dac211c/data/nci60.RData
      sha256: 63c5e1220e22f9ab25f0a78c1b5ad20d3963e33aad153018c20eb7e919455a8d
      family: gaussian
      features: gene
      response: protein/92  # KRT18, on a log2 scale
      max_features: 5000
      shape: [59, 5000]
      caveat: The variance filter uses all rows, test rows included, but not the response.
    tcga_er_protein:
      field: gene expression
      credit: Cancer Genome Atlas Network (2012), Nature 490:61
      licence: GPL (>= 2) (R package mixOmics)
      file: breast.TCGA.rda
      url: https://raw.githubusercontent.com/cran/mixOmics/afb4ed352bd4e2e2ce8c072793e7de9943cda67f/data/breast.TCGA.rda
      sha256: 0812db063ceee018470b59249a27289e8231909b9ec858c9b3e8fc9ead67af48
      family: gaussian
      features: [breast.TCGA/data.train/mrna, breast.TCGA/data.train/mirna]
      response: breast.TCGA/data.train/protein/ER-alpha
      shape: [150, 384]
      caveat: The features were selected beforehand.
    colon:
      field: gene expression
      credit: Alon et al. (1999), PNAS 96:6745
      licence: GPL (>= 2) (R package plsgenomics)
      file: Colon.rda
      url: https://raw.githubusercontent.com/cran/plsgenomics/8c770daf139b94f6dd073529a53863d6db902a98/data/Colon.rda
      sha256: c0138c39df533b6a122133ec4fe9f63cbced94e7462990262da33f2836cc2e06
      family: binomial
      features: Colon/X
      names: Colon/gene.names
      response: Colon/Y
      transform: {log10: ["*"]}
      shape: [62, 2000]
      caveat: Some patients gave both tumour and normal tissue.
    phenyl:
      field: spectra
      credit: Varmuza and Filzmoser (2009), Introduction to Multivariate Statistical Analysis in Chemometrics
      licence: GPL (>= 3) (R package chemometrics)
      file: Phenyl.rda
      url: https://raw.githubusercontent.com/cran/chemometrics/5d3d7f76325ec2e0bba93cba13429cec8c1482fc/data/Phenyl.rda
      sha256: 8b81abb6ebc5837c292d49a92545a81ded4f60d47648403d26f957eed6bd4c6a
      family: binomial
      response: grp
      shape: [600, 658]
    sonar:
      field: signals
      credit: Gorman and Sejnowski (1988), Neural Netw 1:75 (UCI)
      licence: GPL-2 (R package mlbench)
      file: Sonar.rda
      url: https://raw.githubusercontent.com/cran/mlbench/a6ad5ce6cccb46dcaa5df2a6e184aaae97077817/data/Sonar.rda
      sha256: 7383463bf798fe7cb99417db1ae54d0d82183c5a1f342a149a5e2699bf265940
      family: binomial
      response: Class
      shape: [208, 60]
      caveat: The rows are two objects, seen from many angles.
    ionosphere:
      field: signals
      credit: Sigillito et al. (1989), Johns Hopkins APL Tech Dig 10:262 (UCI)
      licence: GPL-2 (R package mlbench)
      file: Ionosphere.rda
      url: https://raw.githubusercontent.com/cran/mlbench/a6ad5ce6cccb46dcaa5df2a6e184aaae97077817/data/Ionosphere.rda
      sha256: e46479de509a8f5607fb7b2f9737626ecda53c1c52b44187b9fb6b56c7353ab6
      family: binomial
      response: Class
      distinct: true
      shape: [350, 33]
      caveat: Every row with V1 = 0 is in one class.
    parkinson_speech:
      field: signals
      credit: Sakar et al. (2019), Appl Soft Comput 74:255 (UCI)
      licence: MIT (R package modeldata)
      file: pd_speech.rda
      url: https://raw.githubusercontent.com/cran/modeldata/d1a5d0117ba56627461e94d71236c42f990126c1/data/pd_speech.rda
      sha256: b5c7c303b8e0c84602a76bc54f2795f4dca83d092052564f4e02dd2ced3c5ba9
      family: binomial
      response: class
      shape: [252, 751]
    wdbc:
      field: imaging
      credit: Street, Wolberg and Mangasarian (1993), Proc SPIE 1905:861 (UCI)
      licence: BSD-3-Clause (scikit-learn)
      loader: load_breast_cancer
      family: binomial
      response: target
      shape: [569, 30]
      caveat: The classes are almost separated.
    stroke:
      field: clinical
      credit: Kuhn and Johnson (2019), Feature Engineering and Selection
      licence: MIT (R package modeldata)
      file: ischemic_stroke.rda
      url: https://raw.githubusercontent.com/cran/modeldata/d1a5d0117ba56627461e94d71236c42f990126c1/data/ischemic_stroke.rda
      sha256: f007f46665be5d433569a3906c94ede748b276d1e5f183e00f2ec33775bc6894
      family: binomial
      response: stroke
      shape: [126, 28]
    promoters:
      field: DNA binding
      credit: Towell, Shavlik and Noordewier (1990), AAAI-90 (UCI)
      licence: GPL-2 (R package kernlab)
      file: promotergene.rda
      url: https://raw.githubusercontent.com/cran/kernlab/d8f05c9b1b8d220deb98fdf28cd33471f17d5eae/data/promotergene.rda
      sha256: 28b48e02d3545011446d3896cb7f22029818825a63d03ddcb4b1d431597b4fd7
      family: binomial
      response: Class
      shape: [106, 171]
      caveat: The negative rows are overlapping stretches of one sequence.
    house_votes:
      field: social
      credit: Congressional Quarterly Almanac (1984); given to UCI by J. Schlimmer
      licence: GPL-2 (R package mlbench)
      file: HouseVotes84.rda
      url: https://raw.githubusercontent.com/cran/mlbench/a6ad5ce6cccb46dcaa5df2a6e184aaae97077817/data/HouseVotes84.rda
      sha256: d6c4d50a97fbfda0d48f093e5ca1fdabfe1d4f88f37d27f852f9cec6ac88f2f0
      family: binomial
      response: Class
      missing: fill
      shape: [435, 32]
      caveat: The classes are almost separated.
    contraception:
      field: social
      credit: Bangladesh Fertility Survey (1989); Huq and Cleland (1990)
      licence: GPL (>= 2) (R package mlmRev)
      file: Contraception.rda
      url: https://raw.githubusercontent.com/cran/mlmRev/c8aa7c705e1fb8ad5d009e8891ba15b3dd96130b/data/Contraception.rda
      sha256: 1bb77446dafddd2e25d5efd0136b6e02b1faa36d4b78bc425e897119f0afc3d0
      family: binomial
      response: use
      group: district
      drop: [woman]
      distinct: true
      shape: [1669, 5]
      caveat: The groups are 60 districts. The dropped duplicates were different women.
    credit_scoring:
      field: economics
      credit: T. Aluja, through G. Sanchez
      licence: MIT (R package modeldata)
      file: credit_data.RData
      url: https://raw.githubusercontent.com/cran/modeldata/1ac77c73c768d2fb1783dfd6f1490b47165d71d1/data/credit_data.RData
      sha256: cfe367c953c10bf46eb3b5c0b69c16e7e449318e5e95ed691925396d752737b8
      family: binomial
      response: Status
      missing: fill
      distinct: true
      shape: [4452, 25]
    burn_death:
      field: clinical
      credit: National Burn Repository; Hosmer, Lemeshow and Sturdivant (2013)
      licence: GPL-3 (R package aplore3)
      file: burn1000.rda
      url: https://raw.githubusercontent.com/cran/aplore3/638f85ef4ca6018a10eeb96e994155667b232b9b/data/burn1000.rda
      sha256: 8705808368c40269f66dcfbe0270629d7d17c388b1ebf07a03e75660bb71f775
      family: binomial
      response: death
      drop: [id, facility]
      distinct: true
      shape: [992, 6]
      caveat: The sample has a larger fraction of deaths than the population.
    ercp_pancreatitis:
      field: clinical
      credit: Elmunzer et al. (2012), NEJM 366:1414
      licence: MIT (R package medicaldata)
      file: indo_rct.rda
      url: https://raw.githubusercontent.com/cran/medicaldata/fef80c78c05cd1df6fc9e704333fc8b1c919d352/data/indo_rct.rda
      sha256: 711df76d1e6934edd75fcdd8e4c41bb27e6e1fc1ffc78afc0f4f58797d062dd2
      family: binomial
      response: outcome
      drop_rows: {asa: NA_NA}  # the code of a missing value
      drop: [id, bleed]
      distinct: true
      shape: [593, 34]
      caveat: The features predict little, and many levels are rare.
    lending_club:
      field: economics
      credit: Lending Club, loans of the first quarter of 2016
      licence: MIT (R package modeldata)
      file: lending_club.rda
      url: https://raw.githubusercontent.com/cran/modeldata/1ac77c73c768d2fb1783dfd6f1490b47165d71d1/data/lending_club.rda
      sha256: d2ca8f7d2a5cdefc25a73925eb35de33aebdbea92a3f255243137dac6548b3f3
      family: binomial
      response: Class
      shape: [9857, 114]
      caveat: Only 5% of the loans are bad, and many levels are rare.
    myopia:
      field: clinical
      credit: Orinda Longitudinal Study of Myopia; Hosmer, Lemeshow and Sturdivant (2013)
      licence: GPL-3 (R package aplore3)
      file: myopia.rda
      url: https://raw.githubusercontent.com/cran/aplore3/638f85ef4ca6018a10eeb96e994155667b232b9b/data/myopia.rda
      sha256: dbe24fa224c404938007814ad181d5e0561800e8f325aefebe55d48ca644d4bc
      family: binomial
      response: myopic
      drop: [id, studyyear]
      shape: [618, 15]
      caveat: The feature diopterhr is a linear combination of others.
    golub_leukemia:
      field: gene expression
      credit: Golub et al. (1999), Science 286:531
      licence: GPL (>= 2) (R package plsgenomics)
      file: leukemia.rda
      url: https://raw.githubusercontent.com/cran/plsgenomics/8c770daf139b94f6dd073529a53863d6db902a98/data/leukemia.rda
      sha256: 23265763d66528e12437cef5fbdda86c64dfe3c160f53112251395f21e1a45b0
      family: binomial
      features: leukemia/X
      response: leukemia/Y
      shape: [38, 3051]
      caveat: The classes are separable.
    phospholipidosis:
      field: QSAR
      credit: Goracci et al. (2013), J Chem Inf Model 53:1436
      licence: GPL (R package QSARdata)
      file: PLD.RData
      url: https://raw.githubusercontent.com/cran/QSARdata/cafc0537b59f6e36fd8e72d9bb647724944e4acd/data/PLD.RData
      sha256: 43eed597e06b03887b7410175a74b17d9f9bbde5a80b191149a5db7fe9c787ef
      family: binomial
      features: PLD_Dragon
      response: PLD_Outcome/Class
      drop: [Molecule]
      shape: [308, 1524]
    quine:
      field: social
      credit: Quine, in Aitkin (1978), JRSS A 141:195
      licence: GPL-2 | GPL-3 (R package MASS)
      file: quine.rda
      url: https://raw.githubusercontent.com/cran/MASS/b6a22745b13067d5341de210612fbed15828d0a6/data/quine.rda
      sha256: 56831fff62705d15ae56eabdf3449ea97cc219edaa5b705b1ced1c745b27058a
      family: poisson
      response: Days
      interactions: true
      shape: [146, 17]
      caveat: The variance is 16 times the mean.
    biochemists:
      field: social
      credit: Long (1990), Social Forces 68:1297
      licence: GPL-2 (R package pscl)
      file: bioChemists.rda
      url: https://raw.githubusercontent.com/cran/pscl/8220d032b199d0a9ce625c6c48a0f714e07bc432/data/bioChemists.rda
      sha256: 5cf78b1092f9f30527c23eb3591720ede2de4ec00745b8b36a16504ea83adf81
      family: poisson
      response: art
      interactions: true
      shape: [915, 15]
      caveat: The variance is twice the mean.
    arrests:
      field: social
      credit: Grogger (1991), Econ Inq 29:297; Wooldridge
      licence: GPL-3 (R package wooldridge)
      file: crime1.RData
      url: https://raw.githubusercontent.com/cran/wooldridge/b9ea51def7b9fc092e2e299d775d5d2c63b963b8/data/crime1.RData
      sha256: e4c75595e23a49d11a677714a5324d5aa17448ded11441a98e3ae64134587c78
      family: poisson
      response: narr86
      drop: [nfarr86, nparr86]
      distinct: true
      shape: [2506, 13]
      caveat: The variance is 1.8 times the mean. The dropped duplicates were different men.
    children_born:
      field: social
      credit: US General Social Survey; Winkelmann and Boes (2009)
      licence: GPL-2 | GPL-3 (R package AER)
      file: GSS7402.rda
      url: https://raw.githubusercontent.com/cran/AER/170d567f767705c44cf534665a35039d7cecfd00/data/GSS7402.rda
      sha256: 3e27d0942d12ce5250fb2f04826d08e40d528afe640318d9ead3462200d35d54
      family: poisson
      response: kids
      drop: [agefirstbirth]
      distinct: true
      shape: [8961, 8]
      caveat: The variance is 1.6 times the mean.
    german_doctor_visits:
      field: health economics
      credit: German Socio-Economic Panel (1984); Hilbe (2011)
      licence: GPL-2 (R package COUNT)
      file: rwm1984.rda
      url: https://raw.githubusercontent.com/cran/COUNT/b020ae0270422d61edd719fcf72613a0a57f27d5/data/rwm1984.rda
      sha256: cfccc7b50383f648a4932bab8619e7a4b69010aaacdd2942960c42441b281401
      family: poisson
      response: docvis
      drop: [hospvis, edlevel, edlevel1]  # edlevel2 to edlevel4 are the dummies of edlevel
      distinct: true
      shape: [3828, 11]
      caveat: The variance is 12 times the mean.
    medicaid_visits:
      field: health economics
      credit: Gurmu (1997), J Appl Econom 12:225
      licence: GPL-2 | GPL-3 (R package AER)
      file: Medicaid1986.rda
      url: https://raw.githubusercontent.com/cran/AER/170d567f767705c44cf534665a35039d7cecfd00/data/Medicaid1986.rda
      sha256: 1d9fe8809db452dd8e0942c153fc84e1b2e210d07fe9d3ce008fb9877a908e94
      family: poisson
      response: visits
      shape: [996, 13]
      caveat: The variance is 6 times the mean. The exposure is a feature, not an offset.
    srbct:
      field: gene expression
      credit: Khan et al. (2001), Nat Med 7:673
      licence: GPL (>= 2) (R package plsgenomics)
      file: SRBCT.rda
      url: https://raw.githubusercontent.com/cran/plsgenomics/8c770daf139b94f6dd073529a53863d6db902a98/data/SRBCT.rda
      sha256: 6d67227b09da8bf0654078fd5b14c4add06e7006c15f5d82932eb256d85fbd44
      family: multinomial
      features: SRBCT/X
      response: SRBCT/Y
      transform: {log: ["*"]}
      shape: [83, 2308]
      caveat: Two rows are almost the same. The classes are nearly separable, so ratios of test errors are unsteady.
    vehicle:
      field: imaging
      credit: Siebert (1987), Turing Institute (UCI Statlog)
      licence: GPL-2 (R package mlbench)
      file: Vehicle.rda
      url: https://raw.githubusercontent.com/cran/mlbench/a6ad5ce6cccb46dcaa5df2a6e184aaae97077817/data/Vehicle.rda
      sha256: 62bfd3aaab39f9f716eb3cd4be77151182fcbdff1df182ecc8337a74ab65ca9d
      family: multinomial
      response: Class
      shape: [846, 18]
      caveat: The rows are four model vehicles, seen from many angles.
    forensic_glass:
      field: forensics
      credit: B. German; Evett and Spiehler (1987) (UCI)
      licence: GPL-2 (R package mlbench)
      file: Glass.rda
      url: https://raw.githubusercontent.com/cran/mlbench/7dbb0dbfde3e1ff88f82418649592ac50d040f1f/data/Glass.rda
      sha256: 5655259bcd617eb7383f3faf57ac46142f055e1846499cc94ad9f615e8bcecbd
      family: multinomial
      response: Type
      distinct: true
      shape: [213, 9]
      caveat: Most features are shares of a whole, and the smallest class has 9 rows.
    predator_scat:
      field: ecology
      credit: Reid (2015), Wildl Biol 21:254
      licence: MIT (R package modeldata)
      file: scat.RData
      url: https://raw.githubusercontent.com/cran/modeldata/1ac77c73c768d2fb1783dfd6f1490b47165d71d1/data/scat.RData
      sha256: 11942a18ce911e3edb9acb9a923bc1dcc7d3ba576567d0bfa7845b6c635309a0
      family: multinomial
      response: Species
      drop: [Month, Year]
      shape: [101, 14]
    splice_junction:
      field: genetics
      credit: Noordewier, Towell and Shavlik (1991) (UCI Statlog)
      licence: GPL-2 (R package mlbench)
      file: DNA.rda
      url: https://raw.githubusercontent.com/cran/mlbench/7dbb0dbfde3e1ff88f82418649592ac50d040f1f/data/DNA.rda
      sha256: 615ccd968bdb722690dcca207a733cfeb322226cc1363b920f636e21ddfc9ddc
      family: multinomial
      response: Class
      distinct: true
      shape: [3002, 180]
    forages:
      field: spectra
      credit: The authors of rchemo
      licence: GPL-3 (R package rchemo)
      file: forages.rda
      url: https://raw.githubusercontent.com/cran/rchemo/635857048e27ac266306df9a716a274b3cf237da/data/forages.rda
      sha256: cb763ba10e6068864f1917cfb70faec3f74ee3ff283032fe2688786816bed117
      family: multinomial
      parts: [train, test]
      features: forages/X{part}
      response: forages/y{part}
      shape: [406, 700]
      caveat: The spectra in the file are already preprocessed.
    lymphoma:
      field: gene expression
      credit: Alizadeh et al. (2000), Nature 403:503
      licence: GPL (>= 2) (R package spls)
      file: lymphoma.RData
      url: https://raw.githubusercontent.com/cran/spls/e3a2ab62ead4c84f78baf81bd3ecda4e70316961/data/lymphoma.RData
      sha256: 932cc4efeb7fff81b96233eb2e8fd55dc00aa0ccf25c672a4b957dded3c889a8
      family: multinomial
      features: lymphoma/x
      response: lymphoma/y
      shape: [62, 4026]
      caveat: The classes are separable. The file's values are already imputed and standardised.
    nki70:
      field: gene expression
      credit: van de Vijver et al. (2002), NEJM 347:1999
      licence: GPL (>= 2) (R package penalized)
      file: nki70.RData
      url: https://raw.githubusercontent.com/cran/penalized/2bd3dc37a91e2dc9d5bb9d93a395c508737de460/data/nki70.RData
      sha256: e47fc3ddfc489f2c76ae0cb6a266ac862b8e90bb9e03721fee75707b5cdc80ec
      family: cox
      response: time
      event: event
      shape: [144, 76]
      caveat: An earlier study picked the 70 genes for their bearing on survival.
    pbc:
      field: clinical
      credit: Mayo Clinic; Fleming and Harrington, Counting Processes and Survival Analysis
      licence: LGPL (>= 2) (R package survival)
      file: pbc.rda
      url: https://raw.githubusercontent.com/cran/survival/e4f35ec7d7d7da14bf678a48c4304bb57d7047bb/data/pbc.rda
      sha256: 86ed4d908bccc801a01053b4e619a23e92d1b1bf8000a8429c7ced7632de44e2
      family: cox
      features: pbc
      response: time
      event: status
      event_value: 2  # death; a transplant counts as censored
      drop: [id]
      missing: rows
      transform: {log: [bili, chol, copper, alk.phos, ast, trig, protime]}
      shape: [276, 17]
    cat_adoption:
      field: veterinary
      credit: Long Beach animal shelter (2024), open data
      licence: MIT (R package modeldata)
      file: cat_adoption.rda
      url: https://raw.githubusercontent.com/cran/modeldata/1ac77c73c768d2fb1783dfd6f1490b47165d71d1/data/cat_adoption.rda
      sha256: 440b9478cc2fdb0f27fb95b204e646140bacdd9f590840d337cd35636bc157ec
      family: cox
      response: time
      event: event
      drop: [neutered]  # possibly recorded after intake
      distinct: true
      shape: [2164, 24]
      caveat: Many times are tied.
    free_light_chain:
      field: clinical
      credit: Dispenzieri et al. (2012), Mayo Clin Proc 87:517
      licence: LGPL (>= 2) (R package survival)
      file: flchain.rda
      url: https://raw.githubusercontent.com/cran/survival/394c5a90c0e33a0a5c5b7a6a3849d2a77c892530/data/flchain.rda
      sha256: c515cd351432508ec661f21cf96bf16a0030b924d476e6c16a44e32d0ce13878
      family: cox
      features: flchain
      response: futime
      event: death
      drop_rows: {futime: 0}
      drop: [chapter, flc.grp]
      shape: [7871, 6]
    heart_failure:
      field: clinical
      credit: Hsich et al. (2011), Circ Cardiovasc Qual Outcomes 4:39
      licence: GPL (>= 3) (R package randomForestSRC)
      file: peakVO2.rda
      url: https://raw.githubusercontent.com/cran/randomForestSRC/8d20cdd4757563b6a3824736dab77cbfe118619b/data/peakVO2.rda
      sha256: 053abfaab991d5819c241db56f95ecc56804c992aa3c5533017646c81e952bfb
      family: cox
      response: ttodead
      event: died
      shape: [2231, 39]
    dlbcl_chop:
      field: gene expression
      credit: Lenz et al. (2008), NEJM 359:2313
      licence: GPL-2 (R package bujar)
      file: chop.rda
      url: https://raw.githubusercontent.com/cran/bujar/9dbf65067d18bd65681c51d167615b297860383e/data/chop.rda
      sha256: 9daa06f355f8225ef045b442660e6dcdbaeed26b9fad519539c0c97a43109323
      family: cox
      response: survtime
      event: status
      drop_rows: {survtime: 0}
      shape: [180, 3833]
      caveat: The file has only probes that passed a variance filter.
    sorlie_breast:
      field: gene expression
      credit: Sørlie et al. (2003), PNAS 100:8418
      licence: GPL-2 (R package ahaz)
      file: sorlie.rda
      url: https://raw.githubusercontent.com/cran/ahaz/a7d4de2fc7e8681b0dca0aa7d30305cfa0e1e8f6/data/sorlie.rda
      sha256: 01c93fac30e86cd16b91f81d212a2da63254c447c693760fdbff61ad57ce48fb
      family: cox
      response: time
      event: status
      shape: [115, 549]
      caveat: The genes were selected beforehand.

    # Only for the papers' studies, which also use colon.
    diabetes:
      credit: Efron, Hastie, Johnstone and Tibshirani (2004), Ann Stat 32:407
      licence: BSD-3-Clause (scikit-learn)
      loader: load_diabetes
      options: {scaled: false}
      family: gaussian
      response: target
      shape: [442, 10]
      realdata: false
    energy:
      credit: Candanedo, Feldheim and Deramaix (2017), Energy and Buildings 140:81; weather from rp5.ru
      licence: CC BY 4.0 at UCI. The authors' repository states none.
      file: energydata_complete.csv
      url: https://raw.githubusercontent.com/LuisM78/Appliances-energy-prediction-data/e3e4c27a4ae2b41b21f84b4c9ac2d822d3d0ace1/energydata_complete.csv
      sha256: 2820bf712ad0275cb18b85a05250926100d8e65ebb9f4d2d016ca91ea152a25d
      family: gaussian
      response: Appliances
      drop: [date]  # The rows are sorted by date.
      shape: [19735, 27]
      realdata: false
    prostate:
      credit: Cata et al. (2011), Mayo Clin Proc 86:120
      licence: MIT (R package medicaldata)
      file: blood_storage.rda
      url: https://raw.githubusercontent.com/cran/medicaldata/fef80c78c05cd1df6fc9e704333fc8b1c919d352/data/blood_storage.rda
      sha256: 3744f5312172fe4c49cb8de4ceb45200e609a74b074cee0ca0adf22a3198ebf8
      family: binomial
      features: [blood_storage/Age, blood_storage/PreopPSA, blood_storage/bGS, blood_storage/T.Stage, blood_storage/PVol]
      response: blood_storage/OrganConfined
      shape: [293, 5]
      realdata: false
