const js = require('@eslint/js');

module.exports = [
    js.configs.recommended,
    {
        // The page's scripts share one scope, whose names the type check resolves.
        languageOptions: {sourceType: 'script'},
        rules: {
            'eqeqeq': 'error',
            'max-len': ['error', {code: 140}],
            'no-undef': 'off',
            'no-var': 'error',
            'prefer-const': 'error',
            'no-restricted-properties': ['error', {property: 'innerHTML'}, {property: 'outerHTML'}, {property: 'insertAdjacentHTML'}],
        },
    },
];
